// Package symtab says which symbol covers a virtual address of an ELF or Mach-O file:
//
//	t := symtab.New(symtab.Config{Main: f, Warn: warn})
//	e := t.Lookup(addr) // nil outside the code; else a function or a gap
//
// New flattens the symbol tables and the PLT stubs into spans that do not
// overlap, without reading a name. The first lookup in a span chooses among its
// aliases, demangles the winner and keeps the Entry.
package symtab
