package elfsym

import "github.com/symreplay/symreplay/internal/naming"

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
	a, err := f.names.Audit()
	if err != nil {
		return nil, err
	}
	return &Audit{a.CodeSize, a.Stripped, stretches(a.Sizeless), stretches(a.Untyped), stretches(a.Unnamed), stretches(a.NoUnwind)}, nil
}

func stretches(found []naming.Stretch) (list []Stretch) {
	for _, s := range found {
		list = append(list, Stretch(s))
	}
	return list
}
