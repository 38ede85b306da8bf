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
	Doubtful                   // likewise, if the point is in the function at Start
	Outermost                  // the code starts a program or a thread, and has no caller
)

// Answer is what the code shows of the frame at one point.
type Answer struct {
	Verdict Verdict
	Cond    uint8
	Rules   []armframe.Rule
	// Likely, if not zero, is how many of a Guess's first rules win a tie.
	Likely uint8
	// Start, if not zero, is in the function that is taken to hold the point, though
	// no branch leads from there to the point.
	Start uint32
}

// point is a place to be explained.
type point struct {
	addr     uint32
	flags    flagSet
	threaded bool // a computed goto lies ahead
	early    bool // the push of lr lies ahead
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
// ret. Its cost is bounded as Interrupted's is.
func (p *Program) Calling(ret uint32) Answer {
	e := p.explorer(ret&^1 - 1)
	defer e.release()
	at := point{addr: ret, flags: anyFlags, returned: true}
	s := at.state(&e.Code)
	if rule, ok := e.byTable(&s); ok {
		return e.checkTable(at, &rule)
	}
	if e.startsProgram(at) {
		return Answer{Verdict: Outermost}
	}
	return e.withoutTable(at, outlook{})
}

// Reach says whether a call of one address can lead to another.
type Reach uint8

// The answers, from the weakest evidence for it to the strongest.
const (
	Never   Reach = iota // every path was followed to a return or a dead end
	Perhaps              // a path leads where it cannot be followed
	Surely               // a path leads there
)

// Reaches says whether a call of the function at start can come to addr with no
// further frame. Its cost is bounded as Interrupted's is.
func (p *Program) Reaches(start, addr uint32) Reach {
	e := p.explorer(start &^ 1)
	defer e.release()
	reach := Never
	for ev, s := range e.paths(startAt(start, 0, anyFlags), search{goal: addr, calls: anyCalls, budget: searchBudget}) {
		if ev != atJump && s.addr|1 == addr|1 {
			return Surely
		}
		if ev == atJump && !s.isReturn(&e.last) {
			reach = Perhaps
		}
	}
	if e.budget <= frameBudget-searchBudget || !p.Code.Contains(start) {
		return Perhaps
	}
	return reach
}

// MayReach reports whether Reaches says anything but Never.
func (p *Program) MayReach(start, addr uint32) bool { return p.Reaches(start, addr) != Never }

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
	at.early, at.threaded = o.pushes, o.threaded
	switch {
	case o.found && o.calls:
		return e.checkTable(at, &o.rule)
	case o.found:
		return sure(o.rule)
	case e.startsProgram(at):
		return Answer{Verdict: Outermost}
	}
	if o.blind || o.threaded || !o.calls {
		if rule, ok := e.fromNearby(at, 0); ok {
			return sure(rule)
		}
	}
	return e.withoutTable(at, o)
}

// toReturn follows the code from the point through calls to a return.
func (e *explorer) toReturn(at point) outlook {
	if at.returned && !e.mayReturnTo(at.addr) {
		return outlook{}
	}
	return e.ahead(at.state(&e.Code), search{calls: anyCalls, budget: searchBudget})
}

// checkTable holds a rule that rests on a table against the instructions. They
// overrule it only where the ways to the point and from it agree.
func (e *explorer) checkTable(at point, table *armframe.Rule) Answer {
	after := e.toReturn(at)
	if after.found && after.rule.SameFrame(table) {
		return sure(*table)
	}
	way := e.wayTo(at, &after)
	switch {
	case !way.exact || way.balances(table):
	case after.found && way.balances(&after.rule):
		return sure(after.rule)
	case table.Regs[sp].Reg == sp && (at.returned || e.end != 0):
		return guess(*table, way.rule)
	}
	return sure(*table)
}

// withoutTable explains a point by paths that may pass calls: one that leads to
// it and one that leads on. If the second undoes just what the first did, neither
// ran past a call that never returns, into data or into another function.
func (e *explorer) withoutTable(at point, near outlook) Answer {
	after := e.toReturn(at)
	at.threaded = at.threaded || after.threaded
	way := e.wayTo(at, &after)
	if after.found && way.balances(&after.rule) {
		return sure(after.rule)
	}
	// The way there may know what the point does not, such as a switch's table.
	if way.exact && !after.found && !at.returned {
		if o := e.ahead(way.state, search{calls: anyCalls, budget: searchBudget}); o.found && isEntry(&o.rule) {
			return sure(way.rule)
		}
	}
	if e.Table != nil && !at.returned {
		if rule, ok := e.Table(at.addr &^ 1); ok && way.balances(&rule) && (way.exact || at.threaded) {
			return sure(rule)
		}
	}
	// Code that may still need lr is as likely the next function, a leaf.
	if !way.exact && !way.byGoto && e.end == 0 && !at.returned && !near.calls {
		way.found = false
	}
	if !way.found && !after.found && !at.returned {
		if rule, ok := e.fromNearby(at, anyCalls); ok {
			return guess(rule)
		}
	}
	// What waits for a call has saved lr, so it is not the next function's code.
	inFunction := e.end != 0 || at.returned
	a := guess(way.rule)
	switch {
	case !way.found && after.found:
		return guess(after.rule)
	case !way.found && near.blind:
		return guess(near.tail)
	case after.exits && at.returned && !way.exact: // clone's child, which calls the thread's function
		return Answer{Verdict: Outermost}
	case !way.found:
		return Answer{}
	case way.exact && way.state.calls == 0 && e.end != 0:
		return sure(way.rule)
	case after.found && (!way.exact || !inFunction):
		a = guess(after.rule, way.rule)
	case near.blind && (!way.exact || !inFunction):
		a = guess(way.rule, near.tail)
	}
	if !way.exact {
		a.Start = way.start
		if e.end == 0 && !way.byGoto {
			a.Verdict = Doubtful
		}
	}
	return a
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
