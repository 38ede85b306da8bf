package dwarf

import (
	"sync/atomic"
	"unsafe"

	"github.com/symreplay/symreplay/internal/naming/names"
)

// A text is a function's name, or a path in shown alone.
type text struct {
	raw, shown string
	full       string // what shown is short for; empty if only demangling raw tells
}

func (t *text) fullName() string {
	if t.full == "" {
		return names.Demangle(t.raw)
	}
	return t.full
}

// texts numbers the strings that lookups return. Tables hold the numbers, so
// that the garbage collector has nothing to scan in them. The number 0 means
// "not resolved yet".
type texts struct {
	published atomic.Pointer[[]text] // all, at its full capacity
	all       []text
	names     map[string]uint32
	paths     map[string]uint32
}

// noText is the number of the empty text.
const noText = 1

var emptyText text

func (t *texts) get(id uint32) *text {
	if id == noText {
		return &emptyText
	}
	return &(*t.published.Load())[id]
}

// nameByLinkage returns the number of a name that was demangled before, or 0.
func (d *Data) nameByLinkage(linkage []byte) uint32 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.texts.names[string(linkage)]
}

// addText numbers a text and files it in index under key, unless that has one.
func (d *Data) addText(index *map[string]uint32, key string, x text) uint32 {
	d.mu.Lock()
	defer d.mu.Unlock()
	if id := (*index)[key]; id != 0 {
		return id
	}
	t := &d.texts
	if len(t.all) == cap(t.all) {
		grown := make([]text, max(2*len(t.all), 64))
		copy(grown, t.all)
		t.all = grown[:max(len(t.all), noText+1)]
		t.published.Store(&grown)
	}
	id := uint32(len(t.all))
	t.all = append(t.all, x)
	if *index == nil {
		*index = map[string]uint32{}
	}
	(*index)[key] = id
	d.hold(len(x.raw) + len(x.shown) + 3*int(unsafe.Sizeof(x)))
	return id
}
