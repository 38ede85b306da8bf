package armcode

import "github.com/symreplay/symreplay/internal/cpu/arm/armframe"

// Program is code together with what else is known about it. Only Code is
// required. Its methods change nothing, so it is safe for concurrent use if its
// functions are.
type Program struct {
	Code Code
	// Table returns the rule that unwind tables give for a call instruction that
	// covers addr.
	Table func(addr uint32) (armframe.Rule, bool)
	// Function returns the bounds of the function at addr, without Thumb bits.
	Function func(addr uint32) (start, end uint32, ok bool)
	// Entry is where the kernel starts the program.
	Entry uint32
}

// Verdict says what an Answer is worth.
type Verdict uint8

// The verdicts.
const (
	Unknown     Verdict = iota // the code shows nothing
	Sure                       // Rules[0] holds
	Conditional                // Rules[0] holds if Cond does, else Rules[1]
	Guess                      // one of Rules should hold; check what it gives
	Outermost                  // the code starts a program or a thread, and has no caller
)

// Answer is what the code shows of the frame at one point.
type Answer struct {
	Verdict Verdict
	Cond    uint8
	Rules   []armframe.Rule
	// Likely, if not zero, is how many of a Guess's first rules win a tie.
	Likely uint8
}

// point is a place to be explained.
type point struct {
	addr     uint32
	flags    flagSet
	threaded bool // a computed goto lies ahead
	returned bool // addr is a return address, and its call is under way
}

func (p point) state(c *Code) state {
	s := startAt(p.addr, c.itAt(p.addr), p.flags)
	if p.returned {
		s.returnFromCall()
	}
	return s
}

// Interrupted explains the frame when the instruction at addr is about to run.
// It typically takes a few microseconds, and never runs more than 100,000
// instructions.
func (p *Program) Interrupted(addr uint32) Answer {
	e := p.explorer(addr &^ 1)
	defer e.release()
	cond, split := p.Code.pendingCondition(addr)
	if !split {
		return e.interrupted(point{addr: addr, flags: anyFlags})
	}
	yes := e.interrupted(point{addr: addr, flags: holds[cond]})
	no := e.interrupted(point{addr: addr, flags: ^holds[cond]})
	switch {
	case len(yes.Rules) != 1 || len(no.Rules) != 1:
		return guess(append(yes.Rules, no.Rules...)...)
	case yes.Rules[0].SameFrame(&no.Rules[0]):
		return yes
	}
	return Answer{Verdict: Conditional, Cond: cond, Rules: append(yes.Rules, no.Rules...)}
}

// Calling explains the frame of a function that waits for a call to return to
// ret, for code that has no table. Its cost is bounded as Interrupted's is.
func (p *Program) Calling(ret uint32) Answer {
	e := p.explorer(ret&^1 - 1)
	defer e.release()
	at := point{addr: ret, flags: anyFlags, returned: true}
	if e.startsProgram(at) {
		return Answer{Verdict: Outermost}
	}
	return e.withoutTable(at, outlook{})
}

// MayReach reports whether a call of the function at start can come to addr with
// no further frame. It is false only if every path was followed to a return or a
// dead end. Its cost is bounded as Interrupted's is.
func (p *Program) MayReach(start, addr uint32) bool {
	e := p.explorer(start &^ 1)
	defer e.release()
	for ev, s := range e.paths(startAt(start, 0, anyFlags), search{goal: addr, calls: anyCalls, budget: frameBudget}) {
		if ev != atJump && s.addr|1 == addr|1 || ev == atJump && !s.isReturn(&e.last) {
			return true
		}
	}
	return e.budget <= 0 || !p.Code.Contains(start)
}

func (p *Program) explorer(addr uint32) *explorer {
	e := explorers.Get().(*explorer)
	e.Program, e.budget, e.start, e.end = p, frameBudget, 0, 0
	if p.Function != nil {
		if start, end, ok := p.Function(addr); ok {
			e.start, e.end = start, end
		}
	}
	return e
}

func (e *explorer) release() {
	e.Program = nil
	clear(e.dataScanned)
	explorers.Put(e)
}

func (e *explorer) interrupted(at point) Answer {
	o := e.ahead(at.state(&e.Code), search{budget: searchBudget})
	if o.found {
		return sure(o.rule)
	}
	if e.startsProgram(at) {
		return Answer{Verdict: Outermost}
	}
	if o.blind || !o.calls {
		if rule, ok := e.fromNearby(at, 0); ok {
			return sure(rule)
		}
	}
	return e.withoutTable(at, o)
}

// withoutTable explains a point by paths that may pass calls: one that leads to
// it and one that leads on. If they agree, neither ran past a call that never
// returns, or miscounted a loop that moves sp, as one that probes an alloca does.
func (e *explorer) withoutTable(at point, near outlook) Answer {
	var before armframe.Rule
	var reached, direct bool
	if e.end != 0 {
		before, direct, reached = e.fromStart(e.start|at.addr&1, at)
	}
	var after outlook
	if !at.returned || e.mayReturnTo(at.addr) {
		after = e.ahead(at.state(&e.Code), search{calls: anyCalls, budget: searchBudget})
	}
	at.threaded = near.threaded || after.threaded
	if !reached && near.pushes {
		before, _, reached = e.fromStart(e.Code.firstAllocation(at.addr), at)
	} else if !reached {
		before, reached = e.fromPush(at)
	}
	if !reached && !after.found && !at.returned {
		before, reached = e.fromNearby(at, anyCalls)
	}
	switch {
	case reached && after.found && before.SameFrame(&after.rule) && !at.returned:
		return sure(after.rule)
	case reached && direct && !after.found:
		return sure(before)
	case reached && after.found && !before.SameFrame(&after.rule):
		return guess(after.rule, before)
	case after.found:
		return guess(after.rule)
	case reached && near.blind && e.end == 0:
		return guess(before, near.tail)
	case reached:
		return guess(before)
	case near.blind:
		return guess(near.tail)
	case after.exits && at.returned: // clone's child, which calls the thread's function
		return Answer{Verdict: Outermost}
	}
	return Answer{}
}

// startsProgram reports whether the point is in the program's entry code, which
// keeps no return address.
func (e *explorer) startsProgram(at point) bool {
	const longest = 256
	if e.Entry == 0 || at.addr-e.Entry > longest {
		return false
	}
	s, ok := e.reach(e.Entry, at, search{calls: 1, budget: longest})
	return ok && s.find(armframe.In(lr), lr).Kind == unknown
}

func sure(rule armframe.Rule) Answer {
	return Answer{Verdict: Sure, Rules: []armframe.Rule{rule}}
}

func guess(rules ...armframe.Rule) Answer {
	if len(rules) == 0 {
		return Answer{}
	}
	return Answer{Verdict: Guess, Rules: rules}
}

// pendingCondition finds a conditional change of sp just before addr, as in
// "popeq {r4, lr}; beq tail". Only there do the flags say what the frame is.
func (c *Code) pendingCondition(addr uint32) (cond uint8, ok bool) {
	const window = 6
	for range window {
		addr = c.previous(addr)
		in := c.decode(addr, c.itAt(addr))
		writes := in.writes()
		switch {
		case in.op == opInvalid, in.setsFlags, writes&bit(pc) != 0:
			return 0, false
		case in.op > opLiteral && in.op != opIT:
			return 0, false
		case writes&bit(sp) != 0 && in.cond < always:
			return in.cond, true
		}
	}
	return 0, false
}
