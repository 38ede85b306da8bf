package cfi

import "github.com/symreplay/symreplay/internal/unwinding/step"

// NumRegs is how many registers a Row describes: the integer registers of all
// our targets, by DWARF number. Rules for other registers are read and dropped.
const NumRegs = step.NumIntegerRegs

// Kind says how a Rule finds a value.
type Kind uint8

// The register rules of DWARF 5, section 6.4.1. CFA is the canonical frame
// address: the stack pointer before the call.
const (
	Same         Kind = iota // the register is unchanged
	Undefined                // it is lost
	AtOffset                 // it is saved at CFA+Value
	IsOffset                 // it is CFA+Value
	InRegister               // it is register Reg plus Value
	AtExpression             // it is saved at the address that an expression gives
	IsExpression             // it is what an expression gives
)

// Rule says how to find one value of the caller's.
type Rule struct {
	Kind Kind
	Reg  uint8
	// Value is an offset, or for an expression where to find it.
	Value int32
}

// Row says how to find the caller's registers from one instruction.
type Row struct {
	// CFA is InRegister or IsExpression.
	CFA Rule
	// Changed has a bit for each register whose rule is not Same. The other
	// entries of Regs are stale.
	Changed uint64
	// ReturnReg is the register whose rule gives the return address.
	ReturnReg uint8
	// Signal says that this is a signal trampoline: its caller was interrupted.
	Signal bool
	Regs   [NumRegs]Rule

	shadowed int32 // the CFA offset that an expression has replaced
}

// Rule returns the rule for a register.
func (r *Row) Rule(reg uint8) Rule {
	if r.Changed>>reg&1 == 0 {
		return Rule{}
	}
	return r.Regs[reg]
}

func (r *Row) set(reg uint64, rule Rule) {
	switch {
	case reg >= NumRegs:
	case rule.Kind == Same:
		r.Changed &^= 1 << reg
	default:
		r.Changed |= 1 << reg
		r.Regs[reg] = rule
	}
}
