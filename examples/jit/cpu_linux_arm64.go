package main

import "debug/elf"

const (
	machine    = elf.EM_AARCH64
	loopCode   = "\x00\x04\x00\xf1\xe1\xff\xff\x54" // 1: subs x0, x0, #1; b.ne 1b
	returnCode = "\xc0\x03\x5f\xd6"                 // ret
)

// flushCode makes the instruction cache see new code.
func flushCode(addr, size uint64)
