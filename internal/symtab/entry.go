package symtab

import (
	"bytes"
	"unsafe"

	"github.com/symreplay/symreplay/internal/names"
)

// An Entry is a function or, if Symbol is empty, a stretch of code that has no
// symbol. It never changes.
type Entry struct {
	// Start and End are ELF virtual addresses.
	Start, End uint64
	// Symbol is the name as the file has it, and Function is that demangled.
	Symbol, Function string
	// Inferred says that the symbol has no size, so End is a guess.
	Inferred bool
	// Stub says that this is a PLT stub.
	Stub bool
	// Region describes a gap by its neighbours.
	Region string
	// rest is the gap between an inferred End and the end of the span.
	rest *Entry
}

func (e *Entry) at(addr uint64) *Entry {
	if addr >= e.End {
		return e.rest
	}
	return e
}

// entry returns the Entry of span i, which is not outside the code.
func (t *Table) entry(i int) *Entry {
	slot := &t.spans[i].entry
	if e := slot.Load(); e != nil {
		return e
	}
	e := t.newEntry(i)
	if slot.CompareAndSwap(nil, e) {
		for held := e; held != nil; held = held.rest {
			t.size.Add(int64(unsafe.Sizeof(*e)) + int64(len(held.Symbol)+len(held.Function)+len(held.Region)))
		}
	}
	return slot.Load()
}

func (t *Table) newEntry(i int) *Entry {
	start, end := t.spans[i].start, t.spans[i+1].start
	e := t.named(i)
	if e.Symbol == "" {
		return &Entry{Start: start, End: end, Region: t.region(start, t.neighbour(i-1), t.neighbour(i+1))}
	}
	s := &t.symbols[t.owners[i]]
	e.Start, e.End, e.Inferred = s.start, s.end(t.areaOf(start)), s.size == 0
	if !e.Inferred {
		return &e
	}
	e.End = end
	if t.config.FunctionEnd == nil {
		return &e
	}
	if bound, ok := t.config.FunctionEnd(start); ok && start < bound && bound < end {
		e.End = bound
		e.rest = &Entry{Start: bound, End: end, Region: t.region(start, neighbour{withoutParameters(e.Function), start}, t.neighbour(i+1))}
	}
	return &e
}

// named returns an Entry with just the name of span i, if that has one.
func (t *Table) named(i int) Entry {
	if i < 0 || t.owners[i] < 0 {
		return Entry{}
	}
	group := t.aliases(int(t.owners[i]))
	// A stub sorts last. Its name is preferred to mold's "name$plt".
	if stub := int(group[len(group)-1].ref) - t.entries; stub >= 0 {
		if callee := t.callee(t.stubs[stub]); callee != "" {
			return Entry{Symbol: callee + "@plt", Function: t.demangle(callee) + "@plt", Stub: true}
		}
	}
	symbol := string(t.best(group).name)
	return Entry{Symbol: symbol, Function: t.demangle(symbol)}
}

func (t *Table) demangle(symbol string) string {
	name := names.Demangle(symbol)
	if name == symbol {
		if guess, _ := names.Haskell(symbol); guess != "" && t.fromGHC() {
			return guess
		}
	}
	return name
}

// fromGHC reports whether the file has or uses symbols of GHC's runtime.
func (t *Table) fromGHC() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isHaskell == nil {
		found := false
		for i := range t.sources {
			found = found || bytes.Contains(t.sources[i].strings, []byte("\x00stg_"))
		}
		t.isHaskell = &found
	}
	return *t.isHaskell
}
