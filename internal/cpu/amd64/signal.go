package amd64

import (
	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// contextOffset is where the kernel's struct rt_sigframe has its sigcontext, from
// the stack pointer in the trampoline.
const contextOffset = 40

var signalFrame = cpu.SignalRule(&abi, contextOffset, 8, 9, 10, 11, 12, 13, 14, 15, RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP)

// A trampoline loads the number of rt_sigreturn into rax or eax, and makes the call.
var (
	byRAX = []byte{0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05}
	byEAX = []byte{0xb8, 15, 0, 0, 0, 0x0f, 0x05}
)

func trampoline(im *cpu.Image, at cpu.Point) *step.Rule {
	if im.Within(at.Addr, byRAX, 0, 7) || im.Within(at.Addr, byEAX, 0, 5) {
		return signalFrame
	}
	return nil
}
