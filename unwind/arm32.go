package unwind

import (
	"github.com/symreplay/symreplay/internal/cpu/arm/armcode"
)

// armWalker is what a Walker holds for 32-bit ARM alone.
type armWalker struct {
	plans cache[armPlan]
	// rules holds each distinct rule once: a program has a few hundred.
	rules map[armRule]*armRule
	// routes remembers whether a call of one address can lead to another.
	routes cache[bool]
	// trying is set while a step is made only to see whether it can be.
	trying bool
}

// stepARM leaves a frame of ARM or Thumb code.
//
// On this architecture w.looseSP stays set for the rest of a walk once a frame
// was left without knowing what it saved. From then on even a table's answer
// rests on doubtful registers, and is checked like a guess.
func (w *Walker) stepARM() (Method, Stop) {
	if w.code.Table == nil {
		return w.stepARMUnseen()
	}
	p := w.armPlan()
	switch {
	case p.kind == planSure && !w.looseSP:
		return p.rules[0].method, w.applyARM(p.rules[0])
	case p.kind == planConditional && w.regs.hasCPSR:
		r := p.rules[p.count-1]
		if armcode.Holds(p.cond, w.regs.cpsr) {
			r = p.rules[0]
		}
		return r.method, w.applyARM(r)
	case p.kind == planRow:
		return w.applyFDE()
	case p.kind == planSignal:
		return w.armSigreturn(0)
	case p.kind == planSignalInfo:
		return w.armSigreturn(armSiginfoSize)
	case p.kind == planEnd:
		return 0, StopEnd
	}
	method, stop := w.chooseARM(p)
	switch {
	case stop == StopBadInfo:
		_, w.err = w.code.Table.exidx().Rule(uint32(w.lookupPC() - w.code.Bias))
	case stop != 0 && stop != StopStackCut && w.code.JIT:
		return w.stepARMByFP()
	}
	return method, stop
}

// stepARMUnseen leaves code whose bytes are not at hand: JIT code known from a
// perf map or not at all, a missing file, or the kernel's page of trampolines.
func (w *Walker) stepARMUnseen() (Method, Stop) {
	if skip, ok := w.armSignalFrame(); ok {
		return w.armSigreturn(skip)
	}
	return w.stepARMByFP()
}
