// Package dwarf finds the source line and the chain of inlined calls at an
// address, from DWARF 2 to 5. Section numbers in comments are those of the
// DWARF 5 standard. It is given sections, and knows no file format.
//
//	d := dwarf.New(dwarf.Config{Main: o, Warn: warn})
//	var f dwarf.Frame
//	found := d.Lookup(addr, &f)
//
// Nothing is read before a lookup needs it. Each step below is taken once, and
// leaves a table that never changes:
//
//	address  -> unit      from .debug_aranges, else the units' root entries (index.go)
//	skeleton -> unit      in a .dwo or .dwp file, for split DWARF (split.go)
//	unit     -> function  by a walk that skips all other entries (functions.go)
//	function -> call      its tree of inlined calls, flattened (inlines.go)
//	unit     -> line      its line program, in blocks decoded on demand (lines.go)
//	entry    -> name      through its references, demangled or qualified (names.go)
//
// Each table has a lock of its own while it is made, so goroutines decode side by
// side. The answers for the code around an address are then merged into a tile
// (tiles.go) and published through an atomic pointer, so a warm lookup takes no
// lock, allocates nothing and touches no section.
package dwarf
