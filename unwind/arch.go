package unwind

import (
	"debug/elf"

	"github.com/go-delve/delve/pkg/dwarf/regnum"
)

// Arch is a CPU architecture. The set may grow; the names are stable.
type Arch uint8

// The architectures that can be unwound. The zero Arch is none of them.
const (
	ARM   Arch = iota + 1 // 32-bit ARM and Thumb: r0-r15
	ARM64                 // x0-x30, then sp
	AMD64                 // rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8-r15, rip
)

// DWARF numbers of 32-bit ARM's registers, which Delve does not have.
const (
	armFP = 11
	armSP = 13
	armLR = 14
	armPC = 15
)

// abi is what a walk needs to know of an architecture.
type abi struct {
	name string
	// ra is where the return address is on entry: lr, or on x86-64 the pc's column.
	pc, sp, fp, ra uint8
	word           uint64
	addrMask       uint64
}

var abis = [...]abi{
	0:     {name: "unknown"},
	ARM:   {"arm", armPC, armSP, armFP, armLR, 4, 1<<32 - 1},
	ARM64: {"arm64", regnum.ARM64_PC, regnum.ARM64_SP, regnum.ARM64_BP, regnum.ARM64_LR, 8, 1<<64 - 1},
	AMD64: {"amd64", regnum.AMD64_Rip, regnum.AMD64_Rsp, regnum.AMD64_Rbp, regnum.AMD64_Rip, 8, 1<<64 - 1},
}

func (a Arch) abi() *abi {
	if int(a) >= len(abis) {
		a = 0
	}
	return &abis[a]
}

// String returns the architecture's name as GOARCH spells it, or "unknown".
func (a Arch) String() string { return a.abi().name }

// ArchOf returns the architecture of an ELF or jitdump header's machine, or
// zero if it cannot be unwound.
func ArchOf(machine elf.Machine) Arch {
	switch machine {
	case elf.EM_ARM:
		return ARM
	case elf.EM_AARCH64:
		return ARM64
	case elf.EM_X86_64:
		return AMD64
	}
	return 0
}
