package unwind

// Linux's signal frame on 32-bit ARM (arch/arm/kernel/signal.c): a siginfo if
// the handler asked for one, and then a ucontext.
const (
	armSiginfoSize = 128
	armContextRegs = 32  // r0 to r15, then cpsr
	armContextVFP  = 232 // uc_regspace
)

// armSigreturn steps to the context that the kernel saved, skip bytes above sp.
func (w *Walker) armSigreturn(skip uint64) (Method, Stop) {
	regs := Regs{Arch: ARM}
	at := w.regs.SP() + skip + armContextRegs
	for reg := range armPC + 2 {
		v, ok := w.read(at + 4*uint64(reg))
		switch {
		case !ok:
			return 0, StopStackCut
		case reg <= armPC:
			regs.Set(reg, v)
		default:
			regs.SetCPSR(uint32(v))
		}
	}
	w.regs, w.interrupted, w.looseSP = regs, true, false
	return MethodSignal, 0
}

// armSignalFrame recognises a signal frame at sp by its contents, for a
// trampoline in the kernel's [sigpage], of which there is no file.
func (w *Walker) armSignalFrame() (skip uint64, ok bool) {
	const (
		plainMagic = 0x5ac3c35a // uc_flags, without a siginfo; qemu leaves it 0
		vfpMagic   = 0x56465001
		maxSignal  = 64
	)
	sp := w.regs.SP()
	first, _ := w.read(sp)
	if vfp, _ := w.read(sp + armContextVFP); first == plainMagic || first == 0 && vfp == vfpMagic {
		return 0, true
	}
	vfp, _ := w.read(sp + armSiginfoSize + armContextVFP)
	return armSiginfoSize, first >= 1 && first <= maxSignal && vfp == vfpMagic
}
