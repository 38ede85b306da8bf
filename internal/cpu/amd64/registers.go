// Package amd64 is x86-64. Package cpu says how a walk uses [CPU].
package amd64

import (
	"debug/elf"

	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/unwinding/flow"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// DWARF numbers. Those of r8 to r15 are 8 to 15. Delve's regnum has them too, but making its
// tables takes a twenty-fifth of a lookup in an index.
const (
	RAX = iota
	RDX
	RCX
	RBX
	RSI
	RDI
	RBP
	RSP
	R13 = 13
	RIP = 16
)

var abi = step.ABI{Word: 8, PC: RIP, SP: RSP, FP: RBP, Link: step.None, Preserved: 1<<RBX | 1<<RBP | 0xf<<12}

// CPU is x86-64.
var CPU = &cpu.CPU{
	Name: "amd64", Machine: elf.EM_X86_64, ABI: abi, Align: 1,
	// asm/perf_regs.h has the flags and the segments after rip.
	PerfMask: 0xff0fff,
	FromPerf: cpu.PerfOrder(RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, -1, -1, -1, -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15),
	Records:  records, Trampoline: trampoline,
	Go:        goCode,
	NewReader: func() cpu.Reader { return flow.NewReader(mode.ISA()) },
}
