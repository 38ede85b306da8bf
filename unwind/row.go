package unwind

import (
	"errors"
	"math/bits"

	"github.com/symreplay/symreplay/internal/unwinding/cfi"
)

// applyFDE steps by the whole row that the FDE gives. Few frames need this:
// signal trampolines, realigned stacks, longjmp and hand-written code.
func (w *Walker) applyFDE() (Method, Stop) {
	found, err := w.machine.Find(w.code.Table.cfi, w.lookupPC()-w.code.Bias)
	if err != nil {
		return 0, w.damaged(err)
	} else if !found {
		return 0, StopNoInfo
	}
	row := &w.machine.Row
	cfa, err := w.value(row.CFA, nil)
	if err != nil {
		return 0, w.failed(err)
	}
	caller := w.regs
	caller.set(w.abi.sp, cfa)
	for m := row.Changed; m != 0; m &= m - 1 {
		if err := w.recoverReg(&caller, uint8(bits.TrailingZeros64(m)), cfa); err != nil {
			return 0, w.damaged(err)
		}
	}
	ra, hasRA := caller.get(row.ReturnReg)
	sp, hasSP := caller.get(w.abi.sp)
	if !hasRA || !hasSP {
		return 0, w.lost()
	}
	w.regs = caller
	if row.Signal {
		w.regs.hasMode, w.regs.hasCPSR = false, false
		w.regs.SetPC(ra)
		w.interrupted, w.looseSP = true, false
		return MethodSignal, 0
	}
	if row.Signed {
		ra = w.stripSignature(ra)
	}
	w.returnTo(ra, sp)
	return MethodCFI, 0
}

// recoverReg gives one of the caller's registers its value, or loses it. An
// error means damage.
func (w *Walker) recoverReg(caller *Regs, reg uint8, cfa uint64) error {
	rule := w.machine.Row.Regs[reg]
	v, err := w.value(rule, []uint64{cfa})
	if err == nil && (rule.Kind == cfi.AtOffset || rule.Kind == cfi.AtExpression) {
		slot, ok := v, false
		if v, ok = w.read(slot); !ok {
			if w.popped(reg, slot) {
				return nil
			}
			w.cut, err = true, cfi.ErrUnavailable
		}
	}
	switch {
	case err == nil:
		caller.set(reg, v)
	case errors.Is(err, cfi.ErrUnavailable):
		caller.lose(reg)
	default:
		return err
	}
	return nil
}

// value returns what a rule computes, before any load from a slot. cfa holds the
// CFA, unless that is what the rule is for.
func (w *Walker) value(rule cfi.Rule, cfa []uint64) (uint64, error) {
	switch rule.Kind {
	case cfi.AtOffset, cfi.IsOffset:
		return (cfa[0] + uint64(rule.Value)) & w.abi.addrMask, nil
	case cfi.AtExpression, cfi.IsExpression:
		return w.machine.Evaluate(rule, (*frameContext)(w), cfa...)
	case cfi.InRegister:
		if v, ok := w.regs.get(rule.Reg); ok {
			return (v + uint64(rule.Value)) & w.abi.addrMask, nil
		}
	}
	return 0, cfi.ErrUnavailable
}

func (w *Walker) failed(err error) Stop {
	if errors.Is(err, cfi.ErrUnavailable) {
		return w.lost()
	}
	return w.damaged(err)
}

// frameContext shows the current frame to DWARF expressions.
type frameContext Walker

func (c *frameContext) Register(n uint64) (uint64, bool) {
	return c.regs.get(uint8(min(n, cfi.NumRegs)))
}

func (c *frameContext) Memory(addr uint64, size int) (uint64, bool) {
	v, ok := (*Walker)(c).readSized(addr, uint64(size))
	c.cut = c.cut || !ok
	return v, ok
}

func (c *frameContext) Bias() uint64 { return c.code.Bias }
