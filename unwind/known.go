package unwind

import (
	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// stepThroughKnownCalls takes the steps that most of any stack consists of: from a return
// address with one sure rule to another in the same file, which an earlier walk has seen
// to follow a call. It appends what step would, in three quarters of the time, and leaves any
// other frame to it.
func (w *Walker) stepThroughKnownCalls(frames []Frame, limit int) []Frame {
	f, code := &w.frame, &w.code
	if f.InexactSP || f.checkAll || f.notCalled || f.Interrupted || code.JIT || code.Table == nil || w.Until != nil || w.cpu.ModeBit != 0 {
		return frames
	}
	for here := w.knownReturn(f.PC()); here != nil && isPlain(here.plan) && len(frames) < limit; {
		r := &here.plan.Rules[0]
		ra, sp, ok := f.ReturnAndSP(r)
		if !ok || sp <= f.SP() {
			break
		}
		caller := w.knownReturn(ra)
		f.funcOffset = here.funcOffset
		if caller == nil || caller.site.kind != siteCall || !w.callFits(caller.site, ra) {
			break
		}
		w.applyStep(candidate{r, ra, sp})
		frames = append(frames, Frame{Addr: ra, Return: true, Method: Method(r.Source), Inferred: f.switching})
		here = caller
	}
	return frames
}

// knownReturn returns the entry for a return address in the current code, or nil.
func (w *Walker) knownReturn(ra uint64) *pointInfo {
	if !w.code.holds(ra - 1) {
		return nil
	}
	return w.points.get(w.code.Table.key(pointKey(cpu.Point{Addr: ra - w.code.Bias, Returned: true})))
}

// isPlain reports whether a plan, which may be nil, has one sure rule that leaves nothing in doubt.
func isPlain(p *cpu.Plan) bool {
	if p == nil || p.Verdict != cpu.Sure || len(p.Rules) != 1 {
		return false
	}
	r := &p.Rules[0]
	return r.Source != step.Signal && !r.InexactSP && !r.Incomplete
}
