package main

import "debug/elf"

const (
	machine    = elf.EM_X86_64
	loopCode   = "\x48\xff\xc8\x75\xfb" // 1: dec rax; jnz 1b
	returnCode = "\xc3"                 // ret
)

// flushCode has nothing to do, since the CPU sees changes to code by itself.
func flushCode(_, _ uint64) {}
