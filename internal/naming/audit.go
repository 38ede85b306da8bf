package naming

import (
	"fmt"
	"iter"

	"github.com/symreplay/symreplay/internal/cpu/arm/exidx"
	"github.com/symreplay/symreplay/internal/naming/symtab"
)

// An Audit lists what in a file would make a profile of it less exact. Its fields
// are documented on elfsym.Audit.
type Audit struct {
	CodeSize                             uint64
	Stripped                             bool
	Sizeless, Untyped, Unnamed, NoUnwind []Stretch
}

// A Stretch is a range of code, with what it is or lies in.
type Stretch struct {
	Start, End               uint64
	Function, Symbol, Region string
}

// Audit reads all of an ELF file's symbols and unwind tables.
func (f *File) Audit() (*Audit, error) {
	if f.main.ELF == nil {
		return nil, fmt.Errorf("%s: only an ELF file can be audited", f.main.Name)
	}
	a := new(Audit)
	if err := f.Read(func() { f.audit(a) }); err != nil {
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
	for _, ranges := range []iter.Seq2[uint64, uint64]{f.callFrames.Ranges(), exidx.New(f.main.ELF).Ranges()} {
		for start, end := range ranges {
			unwindable = append(unwindable, addrRange{start, end})
		}
	}
	if err := f.callFrames.Err(); err != nil {
		f.warn(fmt.Errorf("%s: %w", f.main.Name, err))
	}
	goCode, unwindable = goCode.merged(), unwindable.merged()
	for s := range t.Stretches() {
		a.CodeSize += s.End - s.Start
		if s.Stubs {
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
		if isPadding(f.main.ELF, start, end) {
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
