package unwind

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/symreplay/symreplay/internal/unwinding/cfi"
)

type ruleKind uint8

const (
	ruleNone      ruleKind = iota // no table covers the address
	ruleDamaged                   // one may, but cannot be read
	ruleEnd                       // the outermost frame
	rulePlain                     // the fields of rule say it all
	ruleRow                       // too rich for that: run the FDE again
	ruleSigreturn                 // a signal trampoline
)

// rule is how to leave a frame from one instruction, in a form that is cheap to
// keep and to apply. A plain rule finds the CFA at an offset from one register,
// and restores registers from one small block of the stack.
type rule struct {
	kind   ruleKind
	method Method
	signed bool   // the return address carries an arm64 signature
	base   uint8  // the CFA is this register plus offset
	ra     uint8  // holds the return address, once saved is restored
	size   uint16 // the block's bytes
	offset int32
	block  int32  // where the block starts, from the CFA
	mask   uint32 // the registers in saved
	count  uint8
	saved  [12]savedReg // as many as let a cache slot fit a cache line
}

type savedReg struct {
	reg  uint8
	word uint8 // its index in the block
}

// cfiRule returns the rule that t's CFI gives at the table address addr. It is
// not cached, and leaves the FDE and the row in w.machine.
func (w *Walker) cfiRule(t *Table, addr uint64) rule {
	found, err := w.machine.Find(t.cfi, addr)
	row := &w.machine.Row
	switch {
	case err != nil:
		return rule{kind: ruleDamaged}
	case !found:
		return rule{}
	case row.Rule(row.ReturnReg).Kind == cfi.Undefined:
		return rule{kind: ruleEnd}
	}
	r, ok := plainRule(row, w.abi)
	if !ok {
		return rule{kind: ruleRow, method: MethodCFI}
	}
	r.method = MethodCFI
	return r
}

// plainRule packs a row, if it is plain.
func plainRule(row *cfi.Row, abi *abi) (r rule, ok bool) {
	changed := row.Changed
	if sp := row.Rule(abi.sp); sp.Kind == cfi.IsOffset && sp.Value == 0 {
		changed &^= 1 << abi.sp // Go spells out the default on ARM.
	}
	if row.Signal || row.CFA.Kind != cfi.InRegister || changed>>abi.sp&1 != 0 ||
		changed > math.MaxUint32 || bits.OnesCount64(changed) > len(r.saved) {
		return r, false
	}
	r = rule{kind: rulePlain, signed: row.Signed, base: row.CFA.Reg, offset: row.CFA.Value, ra: row.ReturnReg}
	if changed == 0 {
		return r, true
	}
	r.block = math.MaxInt32
	for m := changed; m != 0; m &= m - 1 {
		slot := row.Regs[bits.TrailingZeros64(m)]
		if slot.Kind != cfi.AtOffset {
			return r, false
		}
		r.block = min(r.block, slot.Value)
	}
	shift := bits.TrailingZeros64(abi.word)
	for m := changed; m != 0; m &= m - 1 {
		reg := bits.TrailingZeros64(m)
		off := uint64(int64(row.Regs[reg].Value) - int64(r.block))
		if off&(abi.word-1) != 0 || off>>shift > math.MaxUint8 {
			return r, false
		}
		r.saved[r.count] = savedReg{uint8(reg), uint8(off >> shift)}
		r.count++
		r.size = max(r.size, uint16(off+abi.word))
	}
	r.mask = uint32(changed)
	return r, true
}

// slot returns where a plain rule finds a register, from the CFA.
func (r *rule) slot(reg uint8, abi *abi) (offset int64, saved bool) {
	for _, s := range r.saved[:r.count] {
		if s.reg == reg {
			return int64(r.block) + int64(s.word)*int64(abi.word), true
		}
	}
	return 0, false
}

// apply steps by a rule of w.code's Table that cfiRule or plainRule made. After
// a stop, w.regs may be half restored.
func (w *Walker) apply(r *rule) (Method, Stop) {
	switch r.kind {
	case rulePlain:
		return r.method, w.applyPlain(r)
	case ruleRow, ruleDamaged:
		return w.applyFDE()
	case ruleEnd:
		return 0, StopEnd
	}
	return 0, StopNoInfo
}

func (w *Walker) applyPlain(r *rule) Stop {
	base, ok := w.regs.get(r.base)
	if !ok {
		return w.lost()
	}
	cfa := (base + uint64(r.offset)) & w.abi.addrMask
	start := cfa + uint64(r.block)
	if b := w.window(start, uint64(r.size)); b != nil && w.abi.word == 8 && !w.stack.BigEndian {
		for _, s := range r.saved[:r.count] {
			w.regs.set(s.reg, binary.LittleEndian.Uint64(b[int(s.word)*8:]))
		}
	} else {
		for _, s := range r.saved[:r.count] {
			w.restore(s.reg, start+uint64(s.word)*w.abi.word)
		}
	}
	ra, ok := w.regs.get(r.ra)
	if !ok {
		return w.lost()
	}
	if r.signed {
		ra = w.stripSignature(ra)
	}
	w.returnTo(ra, cfa)
	return 0
}

// restore loads a register from its slot, or loses it.
func (w *Walker) restore(reg uint8, slot uint64) {
	if v, ok := w.read(slot); ok {
		w.regs.set(reg, v)
	} else if !w.popped(reg, slot) {
		w.regs.lose(reg)
		w.cut = true
	}
}

// popped reports whether a slot that is not in the copy has been popped already,
// so that the register holds its value. x86-64's tables go on pointing at it.
func (w *Walker) popped(reg uint8, slot uint64) bool {
	const redZone = 128
	sp := w.regs.r[w.abi.sp]
	return w.interrupted && reg != w.abi.pc && slot < sp && sp-slot <= redZone
}
