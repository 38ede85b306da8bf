// Package elfsym says which function, line and chain of inlined calls is at an
// address of one ELF file, of any word size, byte order and machine:
//
//	f, err := elfsym.Open("/usr/bin/node")
//	if err != nil { ... }
//	defer f.Close()
//	res := f.Lookup(0xb7a4c0, nil)
//
// Names come from the symbol tables, PLT stubs, DWARF and Go's pclntab, in the
// file itself or in its separate debug file. Opening reads headers only, and
// each lookup reads no more than it needs.
//
// A wrong name is worse than none: a symbol is never stretched beyond its size,
// an inferred end is flagged, and a miss has a Reason.
//
// Addresses are ELF virtual addresses, as nm prints them. [File.OffsetToAddr]
// translates the file offsets that a process's mappings give.
package elfsym
