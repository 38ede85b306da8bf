package symtab

import (
	"bytes"
	"cmp"
	"debug/elf"
	"slices"
)

// An Alias is one of the symbols that have a function's extent.
type Alias struct {
	Symbol string
	// Rank is lower for the name that a programmer is likelier to know.
	Rank uint32
	// Local says that only its own unit, or its own file, can refer to it.
	Local bool
}

// Aliases returns the distinct symbols of the function at addr, in order of name.
// Those kept only for old programs are left out. It reads the files.
func (t *Table) Aliases(addr uint64) []Alias {
	i := t.find(addr)
	if i < 0 || t.owners[i] < 0 {
		return nil
	}
	var list []Alias
	var oldNames [][]byte
	for _, s := range t.aliases(int(t.owners[i])) {
		src, index := t.locate(s.ref)
		if src == nil {
			continue
		}
		a := src.alias(index, nil)
		if a.old {
			oldNames = append(oldNames, a.name)
		} else if len(a.name) > 0 && !slices.ContainsFunc(oldNames, func(name []byte) bool { return bytes.Equal(name, a.name) }) {
			list = append(list, Alias{string(a.name), a.flaws, elf.ST_BIND(src.symbol(index).info) == elf.STB_LOCAL})
		}
	}
	slices.SortFunc(list, func(a, b Alias) int { return cmp.Or(cmp.Compare(a.Symbol, b.Symbol), cmp.Compare(a.Rank, b.Rank)) })
	return slices.CompactFunc(list, func(a, b Alias) bool { return a.Symbol == b.Symbol })
}
