package naming

import (
	"cmp"
	"slices"

	"github.com/symreplay/symreplay/internal/naming/names"
)

// A Function is one name of a stretch of code that the symbols or the pclntab list.
type Function struct {
	// Symbol is the name as the file has it.
	Symbol string
	// Shown is the name in a Frame, where that is not Symbol demangled.
	Shown      string
	Start, End uint64
}

// Name returns the readable name. Demangling is slow, so it is left until here.
func (fn *Function) Name() string {
	if fn.Shown != "" {
		return fn.Shown
	}
	return names.Demangle(fn.Symbol)
}

// Functions lists the functions and their aliases, by address and then by symbol.
func (f *File) Functions() (list []Function, err error) {
	err = f.Read(func() {
		table := f.golang.table()
		if table != nil {
			for fn := range table.Functions() {
				found := Function{Symbol: fn.Name.Symbol, Start: fn.Start, End: fn.Start + uint64(fn.Size)}
				if fn.Name.Function != fn.Name.Symbol {
					found.Shown = fn.Name.Function
				}
				list = append(list, found)
			}
		}
		for s := range f.symbols().Symbols() {
			if table == nil || table.Function(s.Start) == nil {
				list = append(list, Function{Symbol: s.Name, Start: s.Start, End: s.End})
			}
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(list, func(a, b Function) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Symbol, b.Symbol))
	})
	return slices.Compact(list), nil
}
