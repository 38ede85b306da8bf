package unwind

import (
	"cmp"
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
// If they leave two return addresses, it stops: a short stack is better than a
// wrong one.
func (w *Walker) chooseARM(p *armPlan) (Method, Stop) {
	stop := p.stop
	var room [maxARMRules]armChoice
	choices := room[:0]
	callee := w.frameState
	for i, r := range p.rules[:p.count] {
		failure := w.applyARM(r)
		if failure == StopStackCut {
			stop = failure
		}
		known := slices.ContainsFunc(choices, func(c armChoice) bool {
			return c.caller.PC() == w.regs.PC() && c.caller.SP() == w.regs.SP()
		})
		if failure == 0 && !known && w.regs.SP() >= callee.regs.SP() {
			if site, ok := w.armCallSite(w.armReturn()); ok && w.armLeadsTo(&site, callee.regs.PC()) {
				choices = append(choices, armChoice{w.regs, r.method, i < int(p.likely)})
			}
		}
		w.frameState = callee
	}
	if len(choices) > 1 {
		choices = slices.DeleteFunc(choices, func(c armChoice) bool { return !w.armGoesOn(&c.caller) })
	}
	if slices.ContainsFunc(choices, func(c armChoice) bool { return c.likely }) {
		choices = slices.DeleteFunc(choices, func(c armChoice) bool { return !c.likely })
	}
	if len(choices) == 0 || slices.ContainsFunc(choices, func(c armChoice) bool { return c.caller.PC() != choices[0].caller.PC() }) {
		return 0, stop
	}
	// An address that is both in lr and on the stack has been saved, so the larger
	// frame exists. clang's computed gotos at -O0 look like tail calls otherwise.
	best := slices.MaxFunc(choices, func(a, b armChoice) int { return cmp.Compare(a.caller.SP(), b.caller.SP()) })
	w.regs, w.interrupted, w.looseSP = best.caller, false, w.looseSP || len(choices) > 1
	return best.method, 0
}

// armGoesOn reports whether a walk that had come to the frame caller could find
// the next few frames too. A stale return address passes the checks, but seldom
// comes with the stack pointer that its function needs.
func (w *Walker) armGoesOn(caller *Regs) bool {
	const depth = 3
	if w.arm.trying {
		return true
	}
	frame, code := w.frameState, w.code
	w.regs, w.interrupted, w.arm.trying = *caller, false, true
	var stop Stop
	for i := 0; i < depth && stop == 0; i++ {
		w.looseSP = true
		if !w.code.holds(w.lookupPC()) && !w.enter() {
			break
		}
		_, stop = w.stepARM()
	}
	w.frameState, w.code, w.arm.trying = frame, code, false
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
