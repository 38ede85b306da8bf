package arm

import (
	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// Linux's signal frame (arch/arm/kernel/signal.c): a siginfo if the handler asked
// for one, and then a ucontext.
const (
	siginfoSize = 128
	contextRegs = 32  // r0 to r15, then cpsr
	contextVFP  = 232 // uc_regspace
)

var (
	contextOrder = append(cpu.InOrder(abi.PC+1), step.Status)
	plainFrame   = cpu.SignalRule(&abi, contextRegs, contextOrder...)
	infoFrame    = cpu.SignalRule(&abi, siginfoSize+contextRegs, contextOrder...)
)

func trampoline(im *cpu.Image, at cpu.Point) *step.Rule {
	code := codeAt(im, uint32(at.Addr&^1))
	withInfo, ok := code.SignalReturn(uint32(at.Addr))
	if !ok && at.AnyMode {
		withInfo, ok = code.SignalReturn(uint32(at.Addr | 1))
	}
	switch {
	case !ok:
		return nil
	case withInfo:
		return infoFrame
	}
	return plainFrame
}

// findSignal serves for the kernel's [sigpage], of which there is no file.
func findSignal(f *step.Frame) *step.Rule {
	const (
		plainMagic = 0x5ac3c35a // uc_flags, without a siginfo; qemu leaves it 0
		vfpMagic   = 0x56465001
		maxSignal  = 64
	)
	first, _ := f.Word(f.SP())
	if vfp, _ := f.Word(f.SP() + contextVFP); first == plainMagic || first == 0 && vfp == vfpMagic {
		return plainFrame
	}
	if vfp, _ := f.Word(f.SP() + siginfoSize + contextVFP); first >= 1 && first <= maxSignal && vfp == vfpMagic {
		return infoFrame
	}
	return nil
}
