package unwind

import (
	"debug/elf"
	"sync"

	"github.com/symreplay/symreplay/internal/cpu/arm/armcode"
	"github.com/symreplay/symreplay/internal/cpu/arm/armframe"
	"github.com/symreplay/symreplay/internal/cpu/arm/exidx"
	"github.com/symreplay/symreplay/internal/unwinding/cfi"
)

// armTable is what a Table holds for 32-bit ARM alone.
type armTable struct {
	once  sync.Once
	index *exidx.Table
}

// exidx returns the exception table of a Table that has a file.
func (t *Table) exidx() *exidx.Table {
	t.arm.once.Do(func() { t.arm.index = exidx.New(t.file) })
	return t.arm.index
}

// armCode returns the run of code that holds addr. It is empty if there is none,
// or if its instructions are big-endian, as they were before ARMv6.
func (t *Table) armCode(addr uint32) armcode.Code {
	const be8 = 0x00800000 // EF_ARM_BE8
	f := t.file
	if f == nil {
		return armcode.Code{Bytes: t.text}
	}
	if f.BigEndian && f.Flags&be8 == 0 {
		return armcode.Code{}
	}
	for i := range f.Segments {
		if s := &f.Segments[i]; s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 && uint64(addr)-s.Addr < s.FileSize {
			return armcode.Code{Addr: uint32(s.Addr), Bytes: f.At(s.Addr), BigEndian: f.BigEndian}
		}
	}
	return armcode.Code{}
}

// armProgram returns the code around addr with all that t knows of it.
func (w *Walker) armProgram(t *Table, addr uint32) *armcode.Program {
	p := &armcode.Program{
		Code: t.armCode(addr),
		Table: func(addr uint32) (armframe.Rule, bool) {
			r, _ := w.armTableRule(t, addr)
			return r.Rule, r.method != 0
		},
		Function: func(addr uint32) (uint32, uint32, bool) {
			start, end, ok := t.functionAt(uint64(addr))
			return uint32(start) &^ 1, uint32(end), ok
		},
	}
	if t.file != nil {
		p.Entry = uint32(t.file.Entry)
	}
	return p
}

// armTableRule returns what the CFI, or else EXIDX, says at addr. If that is no
// armRule, its method is zero and the plan says what to do instead.
func (w *Walker) armTableRule(t *Table, addr uint32) (armRule, armPlan) {
	found, cfiErr := w.machine.Find(t.cfi, uint64(addr))
	if row := &w.machine.Row; found && cfiErr == nil {
		if row.Rule(row.ReturnReg).Kind == cfi.Undefined {
			return armRule{}, armPlan{kind: planEnd}
		}
		if rule, ok := armRuleOfRow(row); ok {
			return armRule{Rule: rule, method: MethodCFI}, armPlan{}
		}
		return armRule{}, armPlan{kind: planRow}
	}
	err := exidx.ErrNoEntry
	if t.file != nil {
		var rule armframe.Rule
		if rule, err = t.exidx().Rule(addr); err == nil {
			return armRule{Rule: rule, method: MethodEXIDX}, armPlan{}
		}
	}
	switch {
	case cfiErr != nil:
		return armRule{}, armPlan{kind: planRow} // which reports the damage
	case err == exidx.ErrNoEntry:
		return armRule{}, armPlan{stop: StopNoInfo}
	case err == exidx.ErrCantUnwind:
		return armRule{}, armPlan{stop: StopCantUnwind}
	}
	return armRule{}, armPlan{stop: StopBadInfo}
}

// armRuleOfRow converts a row that has no expressions.
func armRuleOfRow(row *cfi.Row) (armframe.Rule, bool) {
	rule, cfa := armframe.Entry(), row.CFA
	if row.Signal || cfa.Kind != cfi.InRegister || cfa.Reg >= armPC || row.ReturnReg > armPC {
		return rule, false
	}
	rule.Regs[armSP] = armframe.Value{Kind: armframe.Sum, Reg: cfa.Reg, Off: cfa.Value}
	rule.Regs[armLR], rule.Regs[armPC] = armframe.In(armLR), armframe.Value{}
	for reg := range uint8(len(rule.Regs)) {
		switch r := row.Rule(reg); {
		case r.Kind == cfi.Same:
		case r.Kind == cfi.Undefined:
			rule.Regs[reg] = armframe.Value{}
		case r.Kind == cfi.AtOffset:
			rule.Regs[reg] = armframe.At(cfa.Reg, cfa.Value+r.Value)
		case r.Kind == cfi.IsOffset:
			rule.Regs[reg] = armframe.Value{Kind: armframe.Sum, Reg: cfa.Reg, Off: cfa.Value + r.Value}
		case r.Kind == cfi.InRegister && r.Reg < armPC:
			rule.Regs[reg] = armframe.Value{Kind: armframe.Sum, Reg: r.Reg, Off: r.Value}
		default:
			return rule, false
		}
	}
	rule.Regs[armPC] = rule.Regs[row.ReturnReg]
	rule.Regs[armLR] = armframe.Value{}
	return rule, true
}
