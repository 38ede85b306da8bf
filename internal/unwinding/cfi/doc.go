// Package cfi decodes DWARF call frame information from .eh_frame and
// .debug_frame (DWARF 5, section 6.4, and the Linux Standard Base's
// "Exception Frames").
//
// An [Info] finds the frame description entry (FDE) for an address. A [Machine]
// runs the entry's program and gives a [Row], which says where the caller's
// registers are. Applying a row to real registers is left to package unwind.
// All addresses are ELF virtual addresses.
package cfi
