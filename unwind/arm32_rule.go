package unwind

import (
	"encoding/binary"
	"math/bits"

	"github.com/symreplay/symreplay/internal/cpu/arm/armframe"
)

// armRule is a rule for leaving a frame, and where it came from.
type armRule struct {
	armframe.Rule
	method Method

	// Nearly every rule amounts to one ldm. If so, pops is its list, which ends
	// in pc, and block is its address from the register that sp is based on.
	pops  uint16
	block int32
}

// armKept is what stays valid across a step that does not restore it.
const armKept = armframe.CalleeSaved

// pack finds the rule's ldm, if it has that form.
func (r *armRule) pack() {
	top, ret := r.Regs[armSP], r.Regs[armPC]
	if top.Kind != armframe.Sum || top.Reg == armframe.Via || ret != armframe.At(top.Reg, ret.Off) {
		return
	}
	pops, block := uint16(1<<armPC), ret.Off
	for reg := uint8(armFP); reg >= 4; reg-- {
		switch r.Regs[reg] {
		case armframe.In(reg):
		case armframe.At(top.Reg, block-4):
			pops, block = pops|1<<reg, block-4
		default:
			return
		}
	}
	r.pops, r.block = pops, block
}

// applyARM steps by a rule. After a stop, w.regs may be half restored.
func (w *Walker) applyARM(r *armRule) Stop {
	top := r.Regs[armSP]
	base, ok := w.regs.get(top.Reg)
	b := w.window(uint64(uint32(base)+uint32(r.block)), 4*uint64(bits.OnesCount16(r.pops)))
	if !ok || len(b) == 0 || w.stack.BigEndian {
		return w.applyARMValues(r)
	}
	for set := r.pops; set != 0; set &= set - 1 {
		w.regs.r[bits.TrailingZeros16(set)] = uint64(binary.LittleEndian.Uint32(b))
		b = b[4:]
	}
	w.regs.valid = w.regs.valid&armKept | uint64(r.pops)
	w.returnTo(w.regs.r[armPC], uint64(uint32(base)+uint32(top.Off)))
	return 0
}

func (w *Walker) applyARMValues(r *armRule) Stop {
	callee := w.regs
	callee.lose(armframe.Via)
	if via, ok := w.armValue(&callee, r.Via); ok {
		callee.set(armframe.Via, via)
	}
	w.regs.valid = 0
	for reg := uint8(4); reg <= armPC; reg++ {
		if v, ok := w.armValue(&callee, r.Regs[reg]); ok {
			w.regs.set(reg, v)
		}
	}
	ra, hasRA := w.regs.get(armPC)
	sp, hasSP := w.regs.get(armSP)
	if !hasRA || !hasSP {
		return w.lost()
	}
	w.returnTo(ra, sp)
	return 0
}

func (w *Walker) armValue(regs *Regs, v armframe.Value) (uint64, bool) {
	base, ok := regs.get(v.Reg)
	if !ok || v.Kind == armframe.Lost {
		return 0, false
	}
	result := uint64(uint32(base) + uint32(v.Off))
	if v.Kind == armframe.Saved {
		result, ok = w.read(result)
		w.cut = w.cut || !ok
	}
	return result, ok
}
