package x86

import (
	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// Where Linux's two signal frames have their struct sigcontext, from the stack
// pointer on entering the trampoline (arch/x86/include/asm/sigframe.h).
const (
	plainContext = 4             // the signal's number
	infoPointer  = 4             // in a frame with a siginfo, likewise
	ucontext     = 3*4 + 128     // the number, two pointers and the siginfo
	infoContext  = ucontext + 20 // the ucontext's head
)

func signalRule(context int32) *step.Rule {
	const segments, none = 4 * 4, step.None
	return cpu.SignalRule(&mode.ABI, context+segments, di, si, bp, sp, bx, dx, cx, ax, none, none, ip)
}

var plainFrame, poppedFrame, infoFrame = signalRule(plainContext), signalRule(0), signalRule(infoContext)

// The trampolines of the vDSO, glibc and musl. One pops the signal's number first.
var (
	sigreturn   = []byte{0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80}
	rtSigreturn = []byte{0xb8, 173, 0, 0, 0, 0xcd, 0x80}
)

func trampoline(im *cpu.Image, at cpu.Point) *step.Rule {
	switch {
	case im.Within(at.Addr, rtSigreturn, 0, 5):
		return infoFrame
	case im.Within(at.Addr, sigreturn, 0):
		return plainFrame
	case im.Within(at.Addr, sigreturn, 1, 6):
		return poppedFrame
	}
	return nil
}

// findSignal serves for a vDSO that is not at hand, as a 32-bit one seldom is. A
// frame with a siginfo points into itself, and a plain one has sp twice.
func findSignal(f *step.Frame) *step.Rule {
	const savedSP, spAtSignal = plainContext + 7*4, plainContext + 17*4
	word := func(off uint64) uint64 {
		v, _ := f.Word(f.SP() + off)
		return v
	}
	switch number := word(0); {
	case number < 1 || number > 64:
	case word(infoPointer) == f.SP()+3*4 && word(infoPointer+4) == f.SP()+ucontext:
		return infoFrame
	case word(savedSP) != 0 && word(savedSP) == word(spAtSignal) && uint16(word(spAtSignal+4))&3 == 3: // a user's ss
		return plainFrame
	}
	return nil
}
