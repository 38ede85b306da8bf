package armcode

import "github.com/symreplay/symreplay/internal/armframe"

// How far back to look for a place to start from.
const (
	nearbyInsts  = 48
	nearbyBudget = 1000
	pushReach    = 16 << 10 // bytes
	pushTries    = 3
)

// reach finds a path from the address from to the point, and returns the state
// at its end.
func (e *explorer) reach(from uint32, to point, q search) (state, bool) {
	// A return address is reached by its call alone: if that never returns, the
	// same address may be the target of a branch with another frame.
	want := atCall
	if !to.returned {
		want, q.goal = atGoal, to.addr
	}
	for ev, s := range e.paths(startAt(from, e.Code.itAt(from), anyFlags), q) {
		if ev == want && s.addr == to.addr && s.flags&to.flags != 0 {
			return *s, true
		}
	}
	return state{}, false
}

// fromStart carries the rule of a function's first instruction to the point.
// sure is set if no call lies on the way.
func (e *explorer) fromStart(start uint32, to point) (rule armframe.Rule, sure, ok bool) {
	s, ok := e.reach(start, to, search{calls: anyCalls, budget: searchBudget})
	if !ok {
		return rule, false, false
	}
	entry := armframe.Entry()
	rule, ok = s.pushForward(&entry)
	return rule, s.calls == to.state(&e.Code).calls, ok
}

// fromNearby starts a few instructions earlier, where the way ahead may be
// clear: before the pop that precedes "bx r3", the constant that is added to
// sp, or the branch that guards a switch.
func (e *explorer) fromNearby(to point) (armframe.Rule, bool) {
	from := to.addr
	for range nearbyInsts {
		from = e.Code.previous(from)
		if from&^1 < e.start || !e.Code.Contains(from) {
			break
		}
		s, ok := e.reach(from, to, search{budget: 2 * nearbyInsts})
		if !ok || e.isData(from&^2) {
			continue
		}
		o := e.ahead(startAt(from, e.Code.itAt(from), anyFlags), search{budget: nearbyBudget})
		if !o.found {
			continue
		}
		if rule, ok := s.pushForward(&o.rule); ok {
			return rule, true
		}
	}
	return armframe.Rule{}, false
}

// fromPush stands in for fromStart where no symbol gives the start: it takes the
// nearest push of lr from which the point can be reached.
func (e *explorer) fromPush(to point) (armframe.Rule, bool) {
	tries := pushTries
	for from := e.Code.previous(to.addr); to.addr-from < pushReach && tries > 0; from = e.Code.previous(from) {
		if from&^1 < e.start || !e.Code.Contains(from) {
			break
		}
		if in := e.Code.decode(from, 0); !in.savesLink() || e.isData(from&^2) {
			continue
		}
		if rule, _, ok := e.fromStart(e.Code.firstAllocation(from), to); ok {
			return rule, true
		}
		tries--
	}
	return armframe.Rule{}, false
}

// firstAllocation steps back from a push of lr over what made room before it,
// as a function does for variable arguments or a structure passed in registers.
func (c *Code) firstAllocation(push uint32) uint32 {
	const window = 6
	at := push
	for range window {
		at = c.previous(at)
		in := c.decode(at, 0)
		switch writes := in.writes(); {
		case in.op == opStore && in.rn == sp && in.step < 0, in.op == opAddImm && in.rd == sp && in.rn == sp && in.imm < 0:
			push = at
		case in.op == opInvalid, in.op > opLiteral, writes&(bit(sp)|bit(pc)) != 0:
			return push
		}
	}
	return push
}
