package armcode

import (
	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// A call may never return, so a path that passes one may run on into data or into
// another function. It is believed if it balances: the way from the point to a
// return undoes just what the way from the function's start did.

// toReturn follows the code from the point through calls to a return.
func (e *explorer) toReturn(at point) outlook {
	if at.returned && !e.mayReturnTo(at.addr) {
		return outlook{}
	}
	return e.ahead(at.state(&e.Code), search{calls: anyCalls, budget: searchBudget})
}

// checkTable holds a rule that rests on a table against the instructions, which
// overrule it only if they balance.
func (e *explorer) checkTable(at point, table *step.Rule) cpu.Plan {
	after := e.toReturn(at)
	if after.found && after.rule.SameFrame(table) {
		return sure(*table)
	}
	way := e.wayTo(at, &after)
	switch {
	case !way.exact || way.balances(table):
	case after.found && way.balances(&after.rule):
		return sure(after.rule)
	case table.SP.Reg == sp && (at.returned || e.end != 0):
		return guess(*table, way.rule)
	}
	return sure(*table)
}

// withoutTable explains a point by paths that pass calls. near is what the paths
// ahead have shown up to their first call.
func (e *explorer) withoutTable(at point, near outlook) cpu.Plan {
	after := e.toReturn(at)
	at.threaded = at.threaded || after.threaded
	way := e.wayTo(at, &after)
	if rule, ok := e.balanced(at, &way, &after); ok {
		if !at.returned {
			return sure(rule)
		}
		// The frame is known, but not what the callee has done to it.
		if e.Code.entersUnwinder(at.addr) {
			rule.SavedSP = step.At(sp, rule.SP.Off-unwinderSP)
		}
		return cpu.Plan{Rules: []step.Rule{rule}}
	}
	// Code that may still need lr is as likely the next function, a leaf.
	if !way.exact && !way.byGoto && e.end == 0 && !at.returned && !near.calls {
		way.found, way.rule = false, step.Rule{}
	}
	if after.exits && at.returned && !after.found && !way.exact { // clone's child, which calls the thread's function
		return cpu.Plan{Verdict: cpu.Outermost}
	}
	return e.guesses(at, &way, &near, &after)
}

// balanced returns the rule at a point, if two readings agree on it.
func (e *explorer) balanced(at point, way *way, after *outlook) (step.Rule, bool) {
	switch {
	case after.found && (way.balances(&after.rule) || at.early && after.rule.Return == step.In(lr)):
		return after.rule, true
	case at.returned:
		return step.Rule{}, false
	}
	// The way there may know what the point does not, such as a switch's table.
	if way.exact && !after.found {
		o := e.ahead(way.state, search{calls: anyCalls, budget: searchBudget})
		if o.found && isEntry(&o.rule) || way.state.calls == 0 && e.end != 0 {
			return way.rule, true
		}
	}
	if e.Table == nil || !way.exact && !at.threaded {
		return step.Rule{}, false
	}
	rule, ok := e.Table(at.addr &^ 1)
	return rule, ok && way.balances(&rule)
}

// guesses lists what each reading alone makes of a point.
func (e *explorer) guesses(at point, way *way, near, after *outlook) cpu.Plan {
	var rules []step.Rule
	if way.found {
		if !way.exact && e.end == 0 && (!way.byGoto || !way.spans) {
			way.rule.Start = uint64(way.start)
		}
		rules = append(rules, way.rule)
	}
	switch {
	case way.exact && e.end != 0:
		return cpu.Plan{Rules: rules}
	case way.exact && at.returned: // What waits for a call has saved lr, so the way has not left its function.
	case after.found:
		after.rule.Start = way.rule.Start
		rules = append(rules, after.rule)
	case !at.returned:
		if !way.found {
			if rule, ok := e.fromNearby(at, anyCalls); ok {
				return guess(rule)
			}
		}
		if near.blind {
			rules = append(rules, near.tail)
		}
	}
	return guess(rules...)
}
