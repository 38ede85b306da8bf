package armcode

import "github.com/symreplay/symreplay/internal/cpu/arm/armframe"

// pullBack turns a rule that holds at the end of a path, where the machine is
// s, into the rule for the path's start.
func (s *state) pullBack(rule *armframe.Rule) (armframe.Rule, bool) {
	var out armframe.Rule
	base := s.regs
	base[armframe.Via] = value{}
	if via := rule.Via; via.Kind == saved {
		if base[armframe.Via] = s.load(plus(base[via.Reg], via.Off)); base[armframe.Via].Kind == saved {
			out.Via, base[armframe.Via] = base[armframe.Via], armframe.In(armframe.Via)
		}
	}
	for reg, v := range rule.Regs {
		switch v.Kind {
		case sum:
			out.Regs[reg] = forRule(plus(base[v.Reg], v.Off))
		case saved:
			out.Regs[reg] = forRule(s.load(plus(base[v.Reg], v.Off)))
		}
	}
	return out, isFrame(&out)
}

// leave returns the rule for the start of a path that now returns to ret.
func (s *state) leave(ret value) (armframe.Rule, bool) {
	var out armframe.Rule
	for reg := 4; reg <= armframe.FP; reg++ {
		out.Regs[reg] = forRule(s.regs[reg])
	}
	out.Regs[sp], out.Regs[pc] = forRule(s.regs[sp]), forRule(ret)
	return out, isFrame(&out)
}

// isFrame reports whether a rule can describe a return to a caller. It refuses
// what longjmp and context switches do, and most of what comes of running data.
func isFrame(rule *armframe.Rule) bool {
	top, ret := rule.Regs[sp], rule.Regs[pc]
	switch {
	case top.Kind == unknown, top.Kind == sum && (top.Off&3 != 0 || top.Reg == sp && top.Off < 0):
		return false
	case ret.Kind == sum:
		return ret.Off == 0 && ret.Reg != sp
	case ret.Kind != saved:
		return false
	case top.Kind == saved: // APCS frames keep sp beside the return address
		return top.Reg == ret.Reg && (top.Reg == sp || top.Reg == armframe.FP)
	}
	return rule.Via.Kind != unknown || top.Reg == ret.Reg && ret.Off < top.Off
}

// pushForward is the inverse of pullBack: it turns a rule that holds at the
// start of a path into the rule for its end, where the machine is s.
func (s *state) pushForward(rule *armframe.Rule) (armframe.Rule, bool) {
	var out armframe.Rule
	if rule.Via.Kind != unknown {
		return out, false
	}
	for reg, v := range rule.Regs {
		switch {
		case v.Kind == unknown:
		case reg == sp && v.Kind == sum:
			out.Regs[reg] = s.express(v, sum)
		default:
			out.Regs[reg] = s.find(v, uint8(reg))
		}
	}
	return out, isFrame(&out)
}

// express restates the address addr through a register that still leads to it.
func (s *state) express(addr value, kind armframe.Kind) value {
	for _, reg := range [...]uint8{sp, armframe.ThumbFP, armframe.FP, 4, 5, 6, 8, 9, 10, ip, 0, 1, 2, 3} {
		if v := s.regs[reg]; v.Kind == sum && v.Reg == addr.Reg {
			return value{Kind: kind, Reg: reg, Off: addr.Off - v.Off}
		}
	}
	return value{}
}

// find says where v is now: on the stack, or else in a register, home if it can.
func (s *state) find(v value, home uint8) value {
	if addr, ok := s.holder(v); ok {
		return s.express(addr, saved)
	}
	if v.Kind == saved && !s.released(v) {
		return s.express(v, saved)
	}
	for _, reg := range [...]uint8{min(home, lr), 4, 5, 6, 7, 8, 9, 10, 11, ip, 0, 1, 2, 3} {
		if s.regs[reg] == v {
			return armframe.In(reg)
		}
	}
	return value{}
}
