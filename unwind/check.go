package unwind

import "github.com/symreplay/symreplay/internal/unwinding/flow"

// callSite is what is known of a supposed return address.
type callSite struct {
	// follows is set if it is in code, and nothing shows that no call precedes it.
	follows bool
	// seen is set if the bytes there were at hand.
	seen bool
	// start and end bound the only function that can return there, as table
	// addresses. They are zero if any may.
	start, end uint64
}

// mayReturnTo reports whether the current frame can be one that returns to ra.
// Beyond asking for a call, it refuses a call that can only have led to another
// function. That is how a stale return address shows, and a frame pointer that
// belongs to a frame further up.
func (w *Walker) mayReturnTo(ra uint64) bool {
	site := w.inspect(ra)
	if !site.follows || site.end == 0 {
		return site.follows
	}
	pc := w.lookupPC() - w.codeAt(ra-1).Bias
	return site.start <= pc && pc < site.end
}

func (w *Walker) inspect(ra uint64) callSite {
	code := w.codeAt(ra - 1)
	if code == nil {
		// No call, but perhaps a signal trampoline at the start of its page.
		if code = w.codeAt(ra); code == nil || code.Table != nil && !inSigreturn(code.Table, w.regs.Arch, ra-code.Bias) {
			return callSite{}
		}
		return callSite{follows: true}
	}
	t := code.Table
	if t == nil || t.bytesAt(ra-1-code.Bias) == nil {
		return callSite{follows: w.regs.Arch != ARM64 || ra%4 == 0}
	}
	sites, addr := &w.guessing().sites, ra-code.Bias
	if site := sites.get(t, addr); site != nil {
		return *site
	}
	return *sites.put(t, addr, w.readCallSite(t, addr))
}

func (w *Walker) readCallSite(t *Table, ra uint64) callSite {
	site := callSite{follows: true, seen: true}
	if inSigreturn(t, w.regs.Arch, ra) || t.isGo && isGoexit(t, w.regs.Arch, ra) {
		return site
	}
	call, ok := w.isa().CallBefore((*tableText)(t), ra)
	if !ok {
		return callSite{seen: true}
	}
	if !call.Direct || t.file == nil || t.isGo {
		return site
	}
	callee := flow.Function{ISA: w.isa(), Text: (*tableText)(t)}
	if w.machine.Locate(t.cfi, call.Target) {
		callee.Start, callee.End = w.machine.FDE.Start, w.machine.FDE.End
	} else if start, end, ok := t.functionAt(call.Target); ok {
		callee.Start, callee.End = start, end
	}
	if callee.Start == call.Target && w.guesser.reader.Closed(&callee) {
		site.start, site.end = callee.Start, callee.End
	}
	return site
}
