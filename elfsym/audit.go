package elfsym

import (
	"fmt"
	"iter"

	"github.com/symreplay/symreplay/internal/cpu/arm/exidx"
	"github.com/symreplay/symreplay/internal/naming/symtab"
)

// An Audit lists what in a file would make a profile of it less exact. Each list
// is in order of address, and leaves out PLT stubs and the padding between
// functions.
type Audit struct {
	// CodeSize is the size of all executable sections.
	CodeSize uint64
	// Stripped says that neither the file nor a debug file has a full symbol
	// table.
	Stripped bool
	// Sizeless holds the symbols without .size, each with its inferred end.
	// Labels and aliases of a function that has a size are harmless and left out.
	Sizeless []Stretch
	// Untyped holds the symbols that name code without a .type.
	Untyped []Stretch
	// Unnamed holds the code that no symbol covers.
	Unnamed []Stretch
	// NoUnwind holds the code that neither DWARF CFI nor ARM's EXIDX describes.
	NoUnwind []Stretch
}

// A Stretch is a range of code, with what it is or lies in.
type Stretch struct {
	// Start and End are ELF virtual addresses; End is the first one outside.
	Start, End uint64
	// Function and Symbol are as in a Frame, and empty for code without a name.
	Function, Symbol string
	// Region is as in a Result, for code without a name.
	Region string
}

// Audit reads all of the file's symbols and unwind tables, in time proportional
// to their size. Damage is reported as warnings; the error is for a File that
// was closed, or cut short under its mapping.
func (f *File) Audit() (*Audit, error) {
	a := new(Audit)
	if err := f.read(func() { f.audit(a) }); err != nil {
		return nil, err
	}
	return a, nil
}

func (f *File) audit(a *Audit) {
	t := f.symbols()
	a.Stripped = !t.Full()
	var goCode, unwindable rangeSet
	if table := f.golang.table(); table != nil {
		for fn := range table.Functions() {
			goCode = append(goCode, addrRange{fn.Start, fn.Start + uint64(fn.Size)})
		}
	}
	for _, ranges := range []iter.Seq2[uint64, uint64]{f.callFrames.Ranges(), exidx.New(f.main).Ranges()} {
		for start, end := range ranges {
			unwindable = append(unwindable, addrRange{start, end})
		}
	}
	if err := f.callFrames.Err(); err != nil {
		f.warn(fmt.Errorf("%s: %w", f.main.Name, err))
	}
	goCode, unwindable = goCode.merged(), unwindable.merged()
	for s := range t.Stretches() {
		if a.CodeSize += s.End - s.Start; s.Stubs {
			continue
		}
		for _, flawed := range s.Flawed {
			found := Stretch{Start: s.Start, End: s.End, Function: flawed.Function, Symbol: flawed.Symbol}
			if flawed.Sizeless && !goCode.has(s.Start) {
				a.Sizeless = append(a.Sizeless, found)
			}
			if flawed.Untyped {
				a.Untyped = append(a.Untyped, found)
			}
		}
		if !s.Named {
			a.Unnamed = f.appendUncovered(a.Unnamed, t, s, goCode)
		}
		a.NoUnwind = f.appendUncovered(a.NoUnwind, t, s, unwindable)
	}
}

// appendUncovered appends the parts of s that are neither covered nor padding.
func (f *File) appendUncovered(list []Stretch, t *symtab.Table, s symtab.Stretch, covered rangeSet) []Stretch {
	for start, end := range covered.holes(s.Start, s.End) {
		if isPadding(f.main, start, end) {
			continue
		}
		e := t.Lookup(start)
		found := Stretch{Start: start, End: end, Region: e.Region()}
		if e.Symbol != "" {
			found.Function, found.Symbol = e.Function, e.Symbol
		}
		list = append(list, found)
	}
	return list
}
