// Package plt finds the stubs of an ELF file's procedure linkage tables, which
// have no symbols, and what each one calls:
//
//	stubs := plt.Stubs(f)
//	target, ok := plt.NewTargets(f, stubs).Of(stubs[0])
//
// Linkers differ in the size and order of stubs, so none is assumed: each stub
// is decoded to the GOT slot that it jumps through, and the slot's relocation
// says what it calls.
package plt
