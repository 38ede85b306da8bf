package symtab

import "iter"

// A Symbol is one name of a function, as the file has it.
type Symbol struct {
	Name       string
	Start, End uint64
}

// Symbols yields the names of all functions but stubs, aliases included, in order of
// address. A name that two tables have comes twice. It demangles nothing.
func (t *Table) Symbols() iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		for i, owner := range t.owners {
			// A function with another inside it owns several spans.
			if owner < 0 || t.symbols[owner].start != t.spans[i].start {
				continue
			}
			start, end := t.extent(i)
			for _, s := range t.aliases(int(owner)) {
				src, index := t.locate(s.ref)
				if src == nil {
					continue
				}
				if name := src.name(src.symbol(index)); len(name) > 0 && !yield(Symbol{string(name), start, end}) {
					return
				}
			}
		}
	}
}

// Prepare makes the Entry of every function, for a caller who will want them all.
func (t *Table) Prepare(wanted func() bool) {
	for i, owner := range t.owners {
		if owner >= 0 && wanted() {
			t.entry(i)
		}
	}
}

func (t *Table) extent(i int) (start, end uint64) {
	s := &t.symbols[t.owners[i]]
	if s.size > 0 {
		return s.start, s.end(t.areaOf(s.start))
	}
	return s.start, t.entry(i).End
}

// WithoutParameters cuts a C++ name before its last list in parentheses.
func WithoutParameters(name string) string { return withoutParameters(name) }
