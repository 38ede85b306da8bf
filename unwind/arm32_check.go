package unwind

// armSite is what is known of the instruction before a return address.
type armSite struct {
	code   Code   // holds it
	target uint32 // what it calls, as an address of code.Table; 0 if unknown
}

// armCallSite checks a guessed return address: it must be in executable memory
// and, if the bytes are at hand, follow a call or start a signal trampoline.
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
	return site, ok
}

// armReturn returns the return address that a step has left in w.regs.
func (w *Walker) armReturn() uint64 {
	if w.regs.thumb {
		return w.regs.r[armPC] | 1
	}
	return w.regs.r[armPC]
}

// chooseARM steps by the one of several rules whose result passes the checks.
// If they leave two different results, it stops: a short stack is better than a
// wrong one.
func (w *Walker) chooseARM(candidates []*armRule, stop Stop) (Method, Stop) {
	var rules [len(armPlan{}.rules)]*armRule // a copy, since looking ahead may evict the plan
	var results [len(rules)]Regs
	callee, interrupted, loose, cut := w.regs, w.interrupted, w.looseSP, w.cut
	passed := 0
	for _, r := range candidates {
		failure := w.applyARM(r)
		if failure == 0 && w.regs.SP() >= callee.SP() {
			if _, ok := w.armCallSite(w.armReturn()); ok {
				rules[passed], results[passed] = r, w.regs
				passed++
			}
		} else if failure == StopStackCut {
			stop = failure
		}
		w.regs, w.interrupted, w.looseSP, w.cut = callee, interrupted, loose, cut
	}
	best := -1
	for i := range passed {
		switch {
		case best >= 0 && results[i].PC() == results[best].PC() && results[i].SP() == results[best].SP():
		case passed > 1 && !w.armGoesOn(&results[i]):
		case best >= 0:
			return 0, stop
		default:
			best = i
		}
	}
	if best < 0 {
		return 0, stop
	}
	w.regs, w.interrupted = results[best], false
	return rules[best].method, 0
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

// armLeadsHere reports whether the call at site can have led to the current
// code, which has no Table in common with it. A direct call can only if its
// target may end in a jump elsewhere, as a stub or a wrapper does. Otherwise the
// frame pointer is that target's own, and following it would skip frames.
func (w *Walker) armLeadsHere(site *armSite) bool {
	t := site.code.Table
	if site.target == 0 || site.code.JIT {
		return true
	}
	leaves := w.arm.leavers.get(t, uint64(site.target))
	if leaves == nil {
		leaves = w.arm.leavers.put(t, uint64(site.target), w.armProgram(t, site.target&^1).MayLeave(site.target))
	}
	return *leaves
}
