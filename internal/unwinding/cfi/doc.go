// Package cfi decodes DWARF call frame information from .eh_frame and
// .debug_frame (DWARF 5, section 6.4, and the Linux Standard Base's
// "Exception Frames").
//
// An [Info] finds the frame description entry (FDE) for an address. A [Machine]
// runs the entry's program and gives a [Row], which says where the caller's
// registers are. Nearly every row is plain, and becomes a rule of package step.
// All addresses are the file's virtual addresses.
package cfi
