package unwind

import (
	"math"
	"slices"
)

// armSite is what is known of the instruction before a return address.
type armSite struct {
	code   Code   // holds it
	target uint32 // what it calls, as an address of code.Table; 0 if unknown
}

// armCallSite checks a guessed return address: it must be in executable memory
// and, if the bytes are at hand, follow a call or start a trampoline.
func (w *Walker) armCallSite(ra uint64) (armSite, bool) {
	if ra&3 == 2 {
		return armSite{}, false
	}
	code := w.codeAt(ra&^1 - 1)
	if code == nil {
		return armSite{}, false
	}
	site := armSite{code: *code}
	if code.Table == nil {
		return site, true
	}
	addr := uint32(ra - code.Bias)
	text := code.Table.armCode(addr&^1 - 1)
	var ok bool
	if site.target, ok = text.CallBefore(addr); !ok {
		_, ok = text.SignalReturn(addr)
	}
	return site, ok || code.Table.isGo && text.GoroutineEnd(addr)
}

// armReturn returns the return address that a step has left in w.regs.
func (w *Walker) armReturn() uint64 {
	if w.regs.thumb {
		return w.regs.r[armPC] | 1
	}
	return w.regs.r[armPC]
}

// armChoice is what one rule makes of the current frame.
type armChoice struct {
	caller Regs
	method Method
	likely bool
}

// chooseARM steps by the one of several rules whose result passes the checks.
// If they leave two different results, it stops: a short stack is better than a
// wrong one.
func (w *Walker) chooseARM(p *armPlan) (Method, Stop) {
	stop := p.stop
	var room [maxARMRules]armChoice
	choices := room[:0]
	callee, interrupted, loose, cut := w.regs, w.interrupted, w.looseSP, w.cut
	for i, r := range p.rules[:p.count] {
		failure := w.applyARM(r)
		if failure == StopStackCut {
			stop = failure
		}
		known := slices.ContainsFunc(choices, func(c armChoice) bool {
			return c.caller.PC() == w.regs.PC() && c.caller.SP() == w.regs.SP()
		})
		if failure == 0 && !known && w.regs.SP() >= callee.SP() {
			if site, ok := w.armCallSite(w.armReturn()); ok && w.armLeadsTo(&site, callee.PC()) {
				choices = append(choices, armChoice{w.regs, r.method, i < int(p.likely)})
			}
		}
		w.regs, w.interrupted, w.looseSP, w.cut = callee, interrupted, loose, cut
	}
	if len(choices) > 1 {
		choices = slices.DeleteFunc(choices, func(c armChoice) bool { return !w.armGoesOn(&c.caller) })
	}
	if len(choices) > 1 {
		choices = slices.DeleteFunc(choices, func(c armChoice) bool { return !c.likely })
	}
	if len(choices) != 1 {
		return 0, stop
	}
	w.regs, w.interrupted = choices[0].caller, false
	return choices[0].method, 0
}

// armGoesOn reports whether a walk that had come to the frame caller could find
// the next few frames too. A stale return address passes the checks, but seldom
// comes with the stack pointer that its function needs.
func (w *Walker) armGoesOn(caller *Regs) bool {
	const depth = 3
	if w.arm.trying {
		return true
	}
	regs, code, interrupted, loose, cut := w.regs, w.code, w.interrupted, w.looseSP, w.cut
	w.regs, w.interrupted, w.arm.trying = *caller, false, true
	var stop Stop
	for i := 0; i < depth && stop == 0; i++ {
		w.looseSP = true
		if !w.code.holds(w.lookupPC()) && !w.enter() {
			break
		}
		_, stop = w.stepARM()
	}
	w.regs, w.code, w.interrupted, w.looseSP, w.cut, w.arm.trying = regs, code, interrupted, loose, cut, false
	return stop == 0 || stop == StopEnd || stop == StopStackCut
}

// armLeadsTo reports whether the call at site can have led to pc, in the current
// code. If it cannot, the return address is a stale one, or an outer frame's.
func (w *Walker) armLeadsTo(site *armSite, pc uint64) bool {
	t := site.code.Table
	if site.target == 0 || site.code.JIT {
		return true
	}
	goal := uint32(math.MaxUint32)
	if t == w.code.Table {
		goal = uint32(pc - w.code.Bias)
	}
	key := uint64(site.target)<<32 | uint64(goal)
	leads := w.arm.routes.get(t, key)
	if leads == nil {
		leads = w.arm.routes.put(t, key, w.armProgram(t, site.target&^1).MayReach(site.target, goal))
	}
	return *leads
}
