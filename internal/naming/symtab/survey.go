package symtab

import (
	"debug/elf"
	"iter"

	"github.com/symreplay/symreplay/internal/naming/names"
	"github.com/symreplay/symreplay/internal/naming/plt"
)

// A Stretch is code that one Entry covers throughout.
type Stretch struct {
	Start, End uint64
	// Named says that a symbol covers it.
	Named bool
	// Stubs says that it is part of a PLT.
	Stubs bool
	// Flawed holds its symbols that lack a size or a type.
	Flawed []Flawed
}

// Flawed is a symbol whose assembly left out .size or .type.
type Flawed struct {
	Symbol, Function  string
	Sizeless, Untyped bool
}

// Stretches yields all of the code, in order. It reads only the names of the
// flawed symbols. Labels inside a sized function are not among those.
func (t *Table) Stretches() iter.Seq[Stretch] {
	return func(yield func(Stretch) bool) {
		for i, owner := range t.owners {
			if owner == ownerOutside {
				continue
			}
			s := Stretch{Start: t.spans[i].start, End: t.spans[i+1].start, Named: owner >= 0}
			a := t.areaOf(s.Start)
			s.Stubs = plt.IsTable(a.name)
			rest := Stretch{End: s.End, Stubs: s.Stubs}
			if s.Named {
				sym := &t.symbols[owner]
				if sym.size > 0 {
					s.End = min(s.End, sym.end(a))
				} else {
					s.End = t.entry(i).End
				}
				if sym.start == s.Start {
					s.Flawed = t.flawed(t.aliases(int(owner)))
				}
			}
			rest.Start = s.End
			if !yield(s) || rest.Start < rest.End && !yield(rest) {
				return
			}
		}
	}
}

func (t *Table) flawed(group []symbol) (flawed []Flawed) {
	var seen map[string]bool // a symbol can be in both tables
	for _, s := range group {
		src, index := t.locate(s.ref)
		if src == nil {
			continue
		}
		r := src.symbol(index)
		f := Flawed{Sizeless: s.size == 0, Untyped: elf.ST_TYPE(r.info) == elf.STT_NOTYPE}
		if !f.Sizeless && !f.Untyped {
			continue
		}
		f.Symbol = string(src.name(r))
		if seen == nil {
			seen = map[string]bool{"": true}
		}
		if plain := names.Unversioned(f.Symbol); !seen[plain] {
			seen[plain], f.Function = true, t.demangle(f.Symbol)
			flawed = append(flawed, f)
		}
	}
	return flawed
}
