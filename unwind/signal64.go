package unwind

import (
	"bytes"

	"github.com/go-delve/delve/pkg/dwarf/regnum"
)

// sigreturns lists the trampolines that signal handlers return into: one
// instruction that loads the number of rt_sigreturn, and the system call.
var sigreturns = []struct {
	arch       Arch
	code       []byte
	secondInsn uint64
}{
	{AMD64, []byte{0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05}, 7},
	{AMD64, []byte{0xb8, 0x0f, 0, 0, 0, 0x0f, 0x05}, 5},
	{ARM64, []byte{0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4}, 4},
}

// inSigreturn reports whether pc is at either instruction of a trampoline.
func inSigreturn(t *Table, arch Arch, pc uint64) bool {
	for _, s := range sigreturns {
		if s.arch == arch && (bytes.HasPrefix(t.bytesAt(pc), s.code) || bytes.HasPrefix(t.bytesAt(pc-s.secondInsn), s.code)) {
			return true
		}
	}
	return false
}

// Where the kernel's struct rt_sigframe has the registers, from the stack
// pointer in the trampoline.
const (
	amd64ContextOffset = 40
	arm64ContextOffset = 128 + 176 + 8 // siginfo, ucontext's head, fault_address
)

// amd64ContextOrder is the order of struct sigcontext. arm64's is DWARF's.
var amd64ContextOrder = [...]uint8{
	8, 9, 10, 11, 12, 13, 14, 15,
	regnum.AMD64_Rdi, regnum.AMD64_Rsi, regnum.AMD64_Rbp, regnum.AMD64_Rbx, regnum.AMD64_Rdx,
	regnum.AMD64_Rax, regnum.AMD64_Rcx, regnum.AMD64_Rsp, regnum.AMD64_Rip,
}

// stepSignal goes from a trampoline to the frame that the signal interrupted.
func (w *Walker) stepSignal() (Method, Stop) {
	if w.looseSP && !w.findSignalFrame() {
		return 0, StopNoInfo
	}
	context := w.regs.r[w.abi.sp] + arm64ContextOffset
	if w.regs.Arch == AMD64 {
		context = w.regs.r[w.abi.sp] + amd64ContextOffset
	}
	for i := range w.abi.pc + 1 {
		v, ok := w.read(context + 8*uint64(i))
		if !ok {
			return 0, StopStackCut
		}
		if w.regs.Arch == AMD64 {
			i = amd64ContextOrder[i]
		}
		w.regs.set(i, v)
	}
	w.interrupted, w.looseSP = true, false
	return MethodSignal, 0
}

// findSignalFrame reports whether the stack holds an arm64 signal frame, without
// seeing the trampoline, and settles a loose stack pointer on it. The kernel
// points x29 at a copy of the interrupted x29 and x30, and follows the context's
// registers with a record that has a magic number.
func (w *Walker) findSignalFrame() bool {
	const (
		fpsimdOffset = arm64ContextOffset + 34*8 + 8
		fpsimdHeader = 0x210<<32 | 0x46508001
		maxSlack     = 512
	)
	fp, ok := w.regs.get(w.abi.fp)
	if !ok || w.regs.Arch != ARM64 {
		return false
	}
	link, _ := w.read(fp + 8)
	for slack := uint64(0); slack == 0 || w.looseSP && slack <= maxSlack; slack += 16 {
		sp := w.regs.r[w.abi.sp] + slack
		header, _ := w.read(sp + fpsimdOffset)
		if x30, _ := w.read(sp + arm64ContextOffset + 30*8); header == fpsimdHeader && (x30 == link || w.window(fp, 16) == nil) {
			w.regs.set(w.abi.sp, sp)
			w.looseSP = false
			return true
		}
	}
	return false
}
