package armcode

import "github.com/symreplay/symreplay/internal/cpu/arm/armframe"

// How far back to look for a place to start from.
const (
	nearbyInsts  = 48
	nearbyBudget = 4000
	pushReach    = 16 << 10 // bytes
	pushTries    = 3
)

// reach finds a path from the address from to the point, and returns the state
// at its end.
func (e *explorer) reach(from uint32, to point, q search) (state, bool) {
	q.goal = to.addr
	for ev, s := range e.paths(startAt(from, e.Code.itAt(from), anyFlags), q) {
		if to.isAt(ev, s) {
			return *s, true
		}
	}
	return state{}, false
}

// isAt reports whether a path has come to the point. A return address is reached
// by its call alone: if that never returns, the same address may be the target
// of a branch with another frame.
func (p point) isAt(ev event, s *state) bool {
	want := atGoal
	if p.returned {
		want = atCall
	}
	return ev == want && s.addr == p.addr && s.flags&p.flags != 0
}

// fromStart carries the rule of a function's first instruction to the point.
// sure is set if no call lies on the way.
func (e *explorer) fromStart(start uint32, to point) (rule armframe.Rule, sure, ok bool) {
	entry := armframe.Entry()
	spans := e.end != 0 || to.threaded // whether the point seems to be in this function
	for ev, s := range e.paths(startAt(start, 0, anyFlags), search{goal: to.addr, calls: anyCalls, budget: searchBudget}) {
		switch {
		case to.isAt(ev, s):
			rule, ok = s.pushForward(&entry)
			return rule, s.calls == 0 && ok, ok
		case ev == atJump && !ok && !s.isReturn(&e.last) && s.frameInUse():
			// If no branch leads to the point, a computed goto does, as in glibc's
			// vfprintf. All of its targets have the frame that it has.
			rule, ok = s.pushForward(&entry)
		}
		spans = spans || s.addr-to.addr < pushReach
	}
	return rule, false, ok && spans
}

// fromNearby starts a few instructions earlier, where the way ahead may be
// clear: before the pop that precedes "bx r3", the constant that is added to
// sp, or the branch that guards a switch.
func (e *explorer) fromNearby(to point, calls uint16) (armframe.Rule, bool) {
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
		o := e.ahead(startAt(from, e.Code.itAt(from), anyFlags), search{calls: calls, budget: nearbyBudget})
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
	stride := 4 - 2*(to.addr&1)
	for from := to.addr - stride; to.addr-from < pushReach && tries > 0; from -= stride {
		if from&^1 < e.start || !e.Code.Contains(from) {
			break
		}
		if !e.isPushOfLink(from) {
			continue
		}
		if rule, _, ok := e.fromStart(e.Code.firstAllocation(from), to); ok {
			return rule, true
		}
		tries--
	}
	return armframe.Rule{}, false
}

// isPushOfLink reports whether an instruction starts at addr, and pushes lr.
func (e *explorer) isPushOfLink(addr uint32) bool {
	in := e.Code.decode(addr, 0)
	if !in.savesLink() || e.isData(addr&^2) {
		return false
	}
	// A literal pool just before can throw the parity off.
	return e.Code.previous(addr+uint32(in.length)) == addr || e.isData((addr-4)&^2)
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
