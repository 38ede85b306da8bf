package main

import "debug/elf"

// target is an architecture as qemu's gdb server shows it.
type target struct {
	name, qemu string
	word       uint64
	// order gives, for each DWARF register, its place in the server's list.
	order []int
	// sp and lr are DWARF numbers, and the pc is the last. lr is 0 if there is none.
	sp, lr int
}

var targets = map[elf.Machine]*target{
	elf.EM_ARM:     {"arm", "qemu-arm", 4, inOrder(16), 13, 14},
	elf.EM_AARCH64: {"arm64", "qemu-aarch64", 8, inOrder(33), 31, 30},
	elf.EM_X86_64:  {"amd64", "qemu-x86_64", 8, []int{0, 3, 2, 1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, 7, 0},
	elf.EM_386:     {"386", "qemu-i386", 4, inOrder(9), 4, 0},
}

func inOrder(n int) (order []int) {
	for i := range n {
		order = append(order, i)
	}
	return order
}

func (t *target) isARM() bool { return t.name == "arm" }

// pushesReturn reports whether a call leaves its return address on the stack.
func (t *target) pushesReturn() bool { return t.lr == 0 }

type registers struct {
	target *target
	r      []uint64
	cpsr   uint64
}

func (r *registers) sp() uint64  { return r.r[r.target.sp] }
func (r *registers) pc() uint64  { return r.r[len(r.r)-1] }
func (r *registers) thumb() bool { return r.cpsr&0x20 != 0 }
