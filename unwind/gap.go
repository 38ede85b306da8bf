package unwind

import (
	"slices"

	"github.com/symreplay/symreplay/internal/cpu"
)

// A function that has not linked a frame record leaves a gap in a recorded chain. The
// frame pointer is that of the nearest caller which has, here called the owner, and the
// chain's next address is the owner's return address. So the call before that address
// leads to the owner, perhaps by tail calls. From the owner, calls lead to the function
// through code that leaves the frame pointer alone. This file searches for those calls.

// Limits on the search of one gap. Past them the gap stays in doubt.
const (
	maxGapFunctions = 512
	maxGapDepth     = 6
)

// filling is what the code shows of a gap.
type filling struct {
	// frames are the missing callers, innermost first.
	frames []Frame
	// joined says that nothing is missing between them and the chain's next address.
	joined bool
	// explained says that known calls lead across the gap, so that the record is not stale.
	explained bool
}

// function is a summary in a process.
type function struct {
	*cpu.Summary
	table *Table
	bias  uint64
}

func (f function) start() uint64 { return f.Start + f.bias }

// functionAt returns the function that holds a process address, if its code is at hand.
func (w *Walker) functionAt(addr uint64) (function, bool) {
	code := w.codeAt(addr)
	if code == nil || code.Table == nil {
		return function{}, false
	}
	o := w.summaryAt(code, addr-code.Bias)
	return function{o, code.Table, code.Bias}, o != nil
}

// fillGap finds the callers that are missing between an unlinked frame and the next.
// The result is valid until the next call.
func (w *Walker) fillGap(callee, next Frame) filling {
	goal, ok := w.goalAt(callee.inside())
	code := w.codeAt(next.inside())
	if !ok || !next.Return || code == nil || code.Table == nil {
		return filling{}
	}
	t, bias := code.Table, code.Bias
	key := gapKey{calleeTable: goal.table.image.ID, callee: goal.Start, distance: goal.bias - bias}
	if key.target, _ = w.reader().CallBefore(&t.image, next.Addr-bias); key.target == 0 {
		if t.isGo || t.image.File == nil { // They have no GOT, so the call may go anywhere.
			return filling{}
		}
		key.ra = next.Addr - bias
	}
	kept, ok := t.gaps.get(key)
	if !ok || !kept.movable && kept.bias != bias {
		s := newGapSearch(w, goal)
		kept = keptFilling{filling: s.from(next.Addr), bias: bias}
		kept.movable = !slices.ContainsFunc(kept.frames, func(f Frame) bool {
			in := w.codeAt(f.inside())
			return in == nil || in.Table != t && in.Table != goal.table
		})
		if !s.changeable {
			t.gaps.put(key, kept)
		}
	}
	w.filled = append(w.filled[:0], kept.frames...)
	for i := range w.filled {
		w.filled[i].Addr += bias - kept.bias
	}
	kept.frames = w.filled
	return kept.filling
}

// goalAt is functionAt for the function below a gap. Of one of Go's, the bounds are enough.
func (w *Walker) goalAt(addr uint64) (function, bool) {
	if code := w.codeAt(addr); code != nil && code.Table != nil {
		if start, end, ok := w.framedGoFunction(code.Table, addr-code.Bias); ok {
			w.goGoal = cpu.Summary{Start: start, End: end, Returns: true}
			return function{&w.goGoal, code.Table, code.Bias}, true
		}
	}
	return w.functionAt(addr)
}

func newGapSearch(w *Walker, goal function) *gapSearch {
	s := &gapSearch{w: w, goal: goal, budget: maxGapFunctions, routes: map[uint64]*route{}}
	clobbers := func(run cpu.StateRun) bool { return run.State&cpu.FPClobbered != 0 }
	s.plainGo = w.isGoCode(goal.table, goal.Start) && goal.Returns && !slices.ContainsFunc(goal.States, clobbers)
	return s
}

// gapSearch is the search of one gap. Its addresses are the process's.
type gapSearch struct {
	w      *Walker
	goal   function
	budget int
	// routes holds what a call of each address leads to.
	routes map[uint64]*route
	// changeable says that the search has read JIT code, which other code may replace.
	changeable bool
	// plainGo says that the goal is a function of Go's that is called as any other, unlike morestack.
	plainGo bool
}

// route sums up the ways from some call to the goal on which no frame is linked.
type route struct {
	// found says that there is a way. If all ways pass the same callers, those are in
	// callers, innermost first. Otherwise several is set.
	found, several bool
	callers        []caller
	// indirect says that the call itself may go anywhere, since it or a tail call after it
	// goes through a pointer. unread says that a way may pass code that was not read.
	indirect, unread bool
	// callback says that code without a frame may call the goal back through a pointer, as
	// qsort does. Nearly all of a C library may. Beside a direct call of the goal, it does not count.
	callback bool

	searching, recursive bool
}

// directRoute is that of a call of the goal itself. It is never changed.
var directRoute = route{found: true}

// caller is a function on a route, and the return address of its call, or zero if several calls fit.
type caller struct{ start, ra uint64 }

func (r *route) possible() bool { return r.found || r.indirect || r.unread || r.callback }

// add adds the ways of another route, behind an outer caller unless that is zero.
func (r *route) add(other *route, outer caller) {
	r.indirect = r.indirect || other.indirect && outer.start == 0
	r.callback = r.callback || other.callback || other.indirect && outer.start != 0
	r.unread = r.unread || other.unread
	if !other.found {
		return
	}
	callers := slices.Clone(other.callers)
	if outer.start != 0 {
		callers = append(callers, outer)
	}
	sameFunction := func(a, b caller) bool { return a.start == b.start }
	r.several = r.several || other.several || r.found && !slices.EqualFunc(r.callers, callers, sameFunction)
	if !r.found {
		r.found, r.callers = true, callers
	}
	for i := 0; !r.several && i < len(callers); i++ {
		if r.callers[i].ra != callers[i].ra {
			r.callers[i].ra = 0
		}
	}
}

// part is a function that runs in the frame of a call: the callee, one that it
// tail-calls, or a cold part of those.
type part struct {
	function
	// inFrame says that it is entered with a frame linked, as a cold part is.
	inFrame bool
	// whole is the index of the part that has linked that frame, or else its own.
	whole int
}

// stateAt returns the state of the frame pointer at one of the part's exits.
func (p *part) stateAt(e cpu.Exit) cpu.FPState {
	if p.inFrame && e.State == cpu.FPCallers && p.States[0].State == cpu.FPCallers {
		return cpu.FPLinked
	}
	return e.State
}

// partsOf returns all that may run in the frame of a call of targets. It notes in r
// whether the goal is among them, and whether any may be missing.
func (s *gapSearch) partsOf(targets []uint64, r *route) (parts []part) {
	enter := func(addr uint64, inFrame bool, whole int) {
		if slices.ContainsFunc(parts, func(p part) bool { return addr-p.start() < p.End-p.Start }) {
			return
		}
		s.budget--
		if s.budget < 0 {
			r.unread = true
			return
		}
		fn, ok := s.w.functionAt(addr)
		s.changeable = s.changeable || !ok && s.w.isJIT(addr) || ok && fn.table.image.File == nil
		if !ok {
			r.unread = true
			return
		}
		if !inFrame {
			whole = len(parts)
		}
		parts = append(parts, part{fn, inFrame, whole})
		r.found = r.found || fn.start() == s.goal.start()
	}
	for _, addr := range targets {
		enter(addr, false, 0)
	}
	for i := 0; i < len(parts); i++ {
		p := parts[i]
		for _, e := range p.Exits {
			if e.IsCall {
				continue
			}
			for _, addr := range s.targetsOf(p.function, e, r) {
				enter(addr, p.stateAt(e) == cpu.FPLinked, p.whole)
			}
		}
	}
	return parts
}

func (w *Walker) isJIT(addr uint64) bool {
	code := w.codeAt(addr)
	return code != nil && code.JIT
}

// follow returns the route from one call of a function.
func (s *gapSearch) follow(fn function, call cpu.Exit, depth int) (r route) {
	for _, addr := range s.targetsOf(fn, call, &r) {
		r.add(s.routeFrom(addr, depth), caller{})
	}
	return r
}

// routeFrom returns the route from a call of addr.
func (s *gapSearch) routeFrom(addr uint64, depth int) *route {
	if known := s.routes[addr]; known != nil {
		known.recursive = known.recursive || known.searching
		return known
	}
	if s.plainGo && addr == s.goal.start() {
		return &directRoute
	}
	if depth > maxGapDepth {
		return &route{unread: true}
	}
	r := &route{searching: true}
	s.routes[addr] = r
	for _, p := range s.partsOf([]uint64{addr}, r) {
		if depth > 0 && s.w.isGoCode(p.table, p.Start) {
			continue // Without a frame, Go calls only morestack, which calls on from another stack.
		}
		for _, e := range p.Exits {
			if state := p.stateAt(e); e.IsCall && (state == 0 || state&cpu.FPCallers != 0) {
				inner := s.follow(p.function, e, depth+1)
				r.add(&inner, caller{p.start(), p.start() + uint64(e.End)})
			}
		}
	}
	r.searching, r.several = false, r.several || r.found && r.recursive
	return r
}

// owner is a function that may own the frame record above a gap.
type owner struct {
	function
	route
	// sites counts its calls that may lead to the goal, and site is the return address of the last.
	sites int
	site  uint64
	// callsPointer says that one of its own calls goes through a pointer.
	callsPointer bool
}

// addCalls adds the calls that one part of the owner makes with its frame linked.
func (s *gapSearch) addCalls(o *owner, p part) {
	for i := range p.Exits {
		if s.isFramedGoCall(&p.function, &p.Exits[i]) {
			continue
		}
		e := p.Exits[i]
		if state := p.stateAt(e); !e.IsCall || state != 0 && state&cpu.FPLinked == 0 {
			continue
		}
		r := s.follow(p.function, e, 0)
		o.callsPointer = o.callsPointer || r.indirect && e.Via != cpu.ViaAddress
		if r.found && !o.found {
			o.function = p.function
		}
		o.add(&r, caller{})
		if r.found || r.indirect || r.unread {
			o.sites++
			o.site = p.start() + uint64(e.End)
		}
	}
}

// isFramedGoCall reports whether a call is of a Go function with a frame, other than the goal.
// The only thing that it can call without that frame is morestack, which never returns. Reading
// all such callees would make the repair of a Go program's chains several times slower.
func (s *gapSearch) isFramedGoCall(fn *function, call *cpu.Exit) bool {
	return s.plainGo && fn.table == s.goal.table && call.ToFramedGo && fn.Target(*call) != s.goal.Start
}

// from searches from the call before a return address.
func (s *gapSearch) from(ra uint64) filling {
	var called route
	parts := s.partsOf(s.targetsBefore(ra, &called), &called)
	owners := make([]owner, len(parts))
	for i, p := range parts {
		owners[i].function = p.function
		s.addCalls(&owners[p.whole], p)
	}
	var found, possible []*owner
	for i := range owners {
		switch o := &owners[i]; {
		case o.found:
			found = append(found, o)
		case o.possible():
			possible = append(possible, o)
		}
	}
	alone := !called.indirect && !called.unread
	switch {
	case len(found) == 1:
		return s.fillFrom(found[0], alone && !slices.ContainsFunc(possible, func(o *owner) bool { return o.sites > 0 }))
	case len(found) > 1:
		return filling{explained: true}
	case called.found: // The call goes to the function itself, so the chain may have come from a better unwinder.
		return filling{joined: len(possible) == 0, explained: true}
	case len(possible) == 1 && alone && !called.callback:
		return s.fillFrom(possible[0], true)
	}
	return filling{}
}

// fillFrom returns the frames from an owner to the goal. alone says that no other can own the record.
func (s *gapSearch) fillFrom(o *owner, alone bool) filling {
	var sure bool
	switch inOneFile := o.table == s.goal.table; {
	case o.several || o.unread:
	case !o.found:
		// What compiled Go calls through a pointer has a frame if it calls on. The stack check, which
		// calls morestack without a frame, tells such code from the assembly that calls C.
		checksStack := slices.ContainsFunc(o.Exits, func(e cpu.Exit) bool { return e.IsCall && e.State == cpu.FPCallers })
		sure = inOneFile && s.w.isGoCode(o.table, s.goal.Start) && checksStack && !o.callback
	case len(o.callers) == 0 && inOneFile:
		// The file keeps frame pointers, so a pointer could only lead to the goal itself.
		sure = true
	default:
		sure = !o.callsPointer && (len(o.callers) == 0 || !o.indirect && !o.callback)
	}
	out := filling{joined: alone, explained: o.found || sure}
	if sure {
		for _, c := range o.callers {
			out.frames = append(out.frames, c.frame())
		}
	}
	outermost := caller{start: o.start()}
	if o.sites == 1 && (o.found || !o.callback) {
		outermost.ra = o.site
	}
	last := outermost.frame()
	last.Inferred = !sure || !alone
	out.frames = append(out.frames, last)
	return out
}

func (c caller) frame() Frame {
	if c.ra == 0 {
		return Frame{Addr: c.start, Method: MethodCallTarget}
	}
	return Frame{Addr: c.ra, Return: true, Method: MethodCallSite}
}
