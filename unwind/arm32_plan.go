package unwind

import (
	"slices"

	"github.com/symreplay/symreplay/internal/cpu/arm/armcode"
	"github.com/symreplay/symreplay/internal/cpu/arm/armframe"
)

type planKind uint8

const (
	planGuess       planKind = iota // take the one of rules that passes the checks, else stop
	planSure                        // apply rules[0]
	planConditional                 // apply rules[0] if cond holds, else rules[1]
	planRow                         // run the FDE again
	planSignal                      // a signal trampoline
	planSignalInfo                  // one for a handler with a siginfo
	planEnd                         // the outermost frame
)

// maxARMRules is how many guesses a plan keeps.
const maxARMRules = 4

// armPlan is all that can be settled about leaving one instruction without
// seeing a sample's registers.
type armPlan struct {
	kind   planKind
	cond   uint8
	stop   Stop
	count  uint8
	likely uint8 // how many of the first rules win a tie
	rules  [maxARMRules]*armRule
}

// armPlan returns the plan for the current frame, valid until the next call.
func (w *Walker) armPlan() *armPlan {
	const interrupted, modeUnknown = 1 << 32, 1 << 33
	t, addr := w.code.Table, uint32(w.regs.r[armPC]-w.code.Bias)
	if w.regs.hasMode && w.regs.thumb {
		addr |= 1
	}
	key := uint64(addr)
	if w.interrupted {
		key |= interrupted
	}
	if !w.regs.hasMode {
		key |= modeUnknown
	}
	if p := w.arm.plans.get(t, key); p != nil {
		return p
	}
	return w.arm.plans.put(t, key, w.newARMPlan(t, addr))
}

func (w *Walker) newARMPlan(t *Table, addr uint32) armPlan {
	inside := uint32(w.lookupPC() - w.code.Bias)
	prog := w.armProgram(t, inside)
	withInfo, ok := prog.Code.SignalReturn(addr)
	if !ok && !w.regs.hasMode {
		withInfo, ok = prog.Code.SignalReturn(addr | 1)
	}
	if ok && withInfo {
		return armPlan{kind: planSignalInfo}
	} else if ok {
		return armPlan{kind: planSignal}
	}
	table, plan := w.armTableRule(t, inside)
	switch {
	case plan.kind != planGuess:
		return plan
	case t.isGo && prog.Code.GoroutineEnd(addr):
		return armPlan{kind: planEnd}
	case !w.regs.hasMode:
		return w.planOf(prog.InterruptedAnyMode(addr), &table, plan.stop)
	case w.interrupted:
		return w.planOf(prog.Interrupted(addr), &table, plan.stop)
	case table.method != 0 && table.Regs[armPC] != armframe.In(armLR):
		plan = w.surePlan(&table) // Tables are exact at calls,
		if t.isGo {
			plan.kind = planGuess // unless Go's runtime has switched stacks.
		}
		return plan
	case plan.stop == StopBadInfo:
		return plan
	}
	// A leaf's entry, if there is one, has spilled over from a neighbour.
	return w.planOf(prog.Calling(addr), &armRule{}, plan.stop)
}

func (w *Walker) surePlan(r *armRule) armPlan {
	return armPlan{kind: planSure, stop: StopNoInfo, count: 1, rules: [maxARMRules]*armRule{w.arm.intern(r)}}
}

// planOf weighs what the instructions show against the table's rule, if any.
func (w *Walker) planOf(a armcode.Answer, table *armRule, stop Stop) armPlan {
	p := armPlan{cond: a.Cond, likely: a.Likely, stop: stop}
	if stop == 0 {
		p.stop = StopNoInfo
	}
	switch {
	case a.Verdict == armcode.Outermost:
		return armPlan{kind: planEnd}
	case a.Verdict == armcode.Sure:
		p.kind = planSure
	case a.Verdict == armcode.Conditional:
		p.kind = planConditional
	case table.method == MethodCFI && a.Likely == 0:
		return w.surePlan(table)
	}
	for i := range a.Rules {
		r := armRule{Rule: a.Rules[i], method: MethodCode}
		if table.method != 0 && r.SameFrame(&table.Rule) {
			r.method = table.method
		}
		p.add(w.arm.intern(&r))
	}
	if p.kind == planGuess && table.method != 0 {
		p.add(w.arm.intern(table))
	}
	return p
}

func (p *armPlan) add(r *armRule) {
	known := slices.ContainsFunc(p.rules[:p.count], func(old *armRule) bool { return old.SameFrame(&r.Rule) })
	if !known && int(p.count) < len(p.rules) {
		p.rules[p.count] = r
		p.count++
	}
}

// intern returns the one packed copy of a rule.
func (a *armWalker) intern(r *armRule) *armRule {
	const maxRules = 1 << 12
	if known := a.rules[*r]; known != nil {
		return known
	}
	if a.rules == nil || len(a.rules) >= maxRules {
		a.rules = map[armRule]*armRule{}
	}
	packed := *r
	packed.pack()
	a.rules[*r] = &packed
	return &packed
}
