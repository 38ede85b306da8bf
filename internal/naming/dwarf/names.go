package dwarf

import (
	"errors"
	"fmt"

	"github.com/symreplay/symreplay/internal/naming/names"
)

// maxHops bounds the references and scopes behind one name, and so ends cycles.
const maxHops = 1024

// A namer resolves one name.
type namer struct {
	d        *Data
	language uint16 // for the units that dwz makes, which state none
	hops     int
	err      error
}

func (n *namer) ok(err error) bool {
	if n.err == nil && err != nil && !errors.Is(err, errNoAlt) {
		n.err = err
	}
	return err == nil
}

func (n *namer) hop() bool {
	if n.hops++; n.hops > maxHops {
		return n.ok(fmt.Errorf("the references behind a name form a cycle, or pass the limit of %d", maxHops))
	}
	return true
}

// nameOfCall goes straight to the origin that all inlined copies share.
func (n *namer) nameOfCall(r ref) uint32 {
	if id := r.names[r.pos]; id != 0 {
		return id
	}
	var e entry
	_, err := r.entryAt(r.pos, &e)
	if err == nil && e.has(attrOrigin) && !e.isNamed() {
		r, err = r.follow(e.forms[attrOrigin], e.values[attrOrigin])
	}
	if !n.ok(err) {
		return noText
	}
	return n.nameOf(r)
}

// nameOf returns the text that names a function, a type or a namespace.
func (n *namer) nameOf(r ref) uint32 {
	id := r.names[r.pos]
	if id == 0 {
		id = n.resolve(r)
		r.names[r.pos] = id
		n.d.hold(24)
	}
	return id
}

// A declaration is what an entry and those that it refers to say of a name.
type declaration struct {
	ref           // the last of them, whose parent is the scope
	tag           tag
	name, linkage []byte
}

func (n *namer) resolve(r ref) uint32 {
	var decl declaration
	for more := true; more; {
		hadLinkage := decl.linkage != nil
		r, more = n.read(r, &decl)
		if hadLinkage || decl.linkage == nil {
			continue
		}
		if id := n.d.texts.names[string(decl.linkage)]; id != 0 {
			return id
		}
		raw := string(decl.linkage)
		if shown := names.Demangle(raw); shown != raw {
			both := raw + shown // which also drops the demangler's spare room
			return n.d.addText(&n.d.texts.names, both[:len(raw)], text{both[:len(raw)], both[len(raw):]})
		}
	}
	// No mangled name: C, a static function or a lambda of GCC's, or a scope.
	shown := n.qualify(&decl)
	raw := string(decl.linkage)
	switch {
	case raw == "":
		raw = string(decl.name)
	case shown == "":
		shown = raw
	}
	// No linkage name holds a NUL, so these keys are apart from those above.
	key := raw + "\x00" + shown
	if id := n.d.texts.names[key]; id != 0 {
		return id
	}
	return n.d.addText(&n.d.texts.names, key, text{key[:len(raw)], key[len(raw)+1:]})
}

// read adds the entry at r to decl, and returns the next one to read, if any.
func (n *namer) read(r ref, decl *declaration) (next ref, more bool) {
	var e entry
	tag, err := r.entryAt(r.pos, &e)
	if !n.ok(err) || !n.hop() {
		return r, false
	}
	decl.ref, decl.tag = r, tag
	if decl.linkage == nil && tag != tagType {
		decl.linkage = n.text(r, &e, attrLinkageName)
	}
	if decl.name == nil {
		decl.name = n.text(r, &e, attrName)
	}
	for _, a := range [...]attr{attrOrigin, attrSpecification} {
		if e.has(a) {
			next, err = r.follow(e.forms[a], e.values[a])
			return next, n.ok(err)
		}
	}
	return r, false
}

func (n *namer) text(r ref, e *entry, a attr) []byte {
	b, err := r.text(e.forms[a], e.values[a], r.info)
	if !n.ok(err) || len(b) == 0 {
		return nil
	}
	return b
}
