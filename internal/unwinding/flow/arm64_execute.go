package flow

import (
	"encoding/binary"

	"github.com/go-delve/delve/pkg/dwarf/regnum"
)

// ARM64 is A64 (Arm Architecture Reference Manual, chapter C4).
var ARM64 = &ISA{
	sp: regnum.ARM64_SP, fp: regnum.ARM64_BP, lr: regnum.ARM64_LR,
	preserved: 1<<regnum.ARM64_SP | 0x7ff<<19,
	execute:   executeA64, callBefore: callBeforeA64, maxCall: 4,
}

// a64 is one instruction.
type a64 uint32

// zeroOrSP is the register number that means either, by the instruction.
const zeroOrSP = 31

func (in a64) bits(low, n uint) int64       { return int64(in >> low & (1<<n - 1)) }
func (in a64) signedBits(low, n uint) int64 { return in.bits(low, n) << (64 - n) >> (64 - n) }
func (in a64) reg(low uint) uint8           { return uint8(in.bits(low, 5)) }
func (in a64) has(bit uint) bool            { return in>>bit&1 != 0 }

func executeA64(s *state, code []byte) step {
	if len(code) < 4 {
		return step{}
	}
	in := a64(binary.LittleEndian.Uint32(code))
	switch {
	case in>>16 == 0: // udf
		return step{size: 4}
	case in&0x1c000000 == 0x14000000:
		return in.control(s.pc)
	case in&0x0a000000 == 0x08000000:
		in.transfer(s)
	case in&0x1c000000 == 0x10000000, in&0x0e000000 == 0x0a000000:
		in.compute(s)
	case in&0xffa0f800 == 0x04205000: // addvl, addpl: the vector length is not known
		s.set(in.reg(0), Value{})
	}
	return step{control: next, size: 4}
}

// control decodes the group of branches, exceptions and system instructions.
func (in a64) control(pc uint64) step {
	st := step{control: next, size: 4}
	to := func(c control, low, n uint) { st.control, st.target = c, pc+uint64(in.signedBits(low, n)*4) }
	switch rn := in.reg(5); {
	case in&0xfc000000 == 0x14000000:
		to(jump, 0, 26)
	case in&0xfc000000 == 0x94000000:
		to(call, 0, 26)
	case in&0xff000000 == 0x54000000, in&0x7e000000 == 0x34000000: // b.cond, cbz
		to(branch, 5, 19)
	case in&0x7e000000 == 0x36000000: // tbz
		to(branch, 5, 14)
	case in&0xfefff000 == 0xd63f0000: // blr, with or without authentication
		st.control = call
	case in&0xfefff000 == 0xd61f0000 && (rn == 16 || rn == 17):
		st.control = stubJump
	case in&0xfefff000 == 0xd61f0000:
		st.control = computed
	case in&0xfffff000 == 0xd65f0000:
		if st.control, st.link = ret, rn; in.has(11) { // retaa
			st.link = regnum.ARM64_LR
		}
	case in == 0xd503201f:
		st.control = padding
	case in&0xff000000 == 0xd4000000 && in&0x1f != 1, in&0xfe000000 == 0xd6000000: // traps but svc
		st.control = stuck
	}
	return st
}

// compute executes integer data processing.
func (in a64) compute(s *state) {
	rd, rn, rm := in.reg(0), in.reg(5), in.reg(16)
	var v Value
	writesSP := false
	sign := 1 - 2*in.bits(30, 1)
	switch {
	case in&0x9f800000 == 0x91000000: // add, sub immediate
		v, writesSP = s.regs[rn].plus(sign*in.bits(10, 12)<<(12*in.bits(22, 1))), !in.has(29)
	case in&0x9fe00000 == 0x8b200000: // add, sub extended register: large frames
		if writesSP = !in.has(29); s.regs[rm].Kind == constant && rm != zeroOrSP {
			v = s.regs[rn].plus(sign * int64(s.regs[rm].Off) << in.bits(10, 3))
		}
	case in&0xffe0ffe0 == 0xaa0003e0 && rm != zeroOrSP: // mov
		v = s.regs[rm]
	case in&0x7fc00000 == 0x52800000: // movz
		v = Value{Kind: constant}.plus(in.bits(5, 16) << (16 * in.bits(21, 1)))
	case in&0x7fe00000 == 0x72a00000 && s.regs[rd].Kind == constant: // movk, lsl 16
		v = Value{Kind: constant}.plus(int64(s.regs[rd].Off&0xffff) | in.bits(5, 16)<<16)
	case in&0x1f800000 == 0x12000000: // logical immediate: aligning the stack
		writesSP = in.bits(29, 2) != 3
	case in&0xffff0000 == 0xdac10000, in&0x1fe00000 == 0x1a400000: // signing; ccmp
		return
	}
	if rd != zeroOrSP || writesSP {
		s.set(rd, v)
	}
}

// transfer executes loads and stores with an immediate offset. Of the others it
// forgets what they may load.
func (in a64) transfer(s *state) {
	var (
		rn, vector        = in.reg(5), in.has(26)
		regs              = []uint8{in.reg(0), in.reg(10)}
		load, wide        bool
		offset, writeBack int64
	)
	switch mode := in.bits(10, 2); {
	case in&0x38000000 == 0x28000000: // pairs
		scale := 2 + in.bits(31, 1)
		if vector {
			scale = 2 + in.bits(30, 2)
		}
		load, wide, offset = in.has(22), in.has(31), in.signedBits(15, 7)<<scale
		if in.has(23) {
			if writeBack = offset; !in.has(24) {
				offset = 0
			}
		}
	case in&0x3b000000 == 0x39000000: // unsigned offset
		regs, load, wide, offset = regs[:1], in.bits(22, 2) != 0, in.bits(30, 2) == 3, in.bits(10, 12)*8
	case in&0x3b200000 == 0x38000000: // unscaled, pre-index and post-index
		regs, load, wide, offset = regs[:1], in.bits(22, 2) != 0, in.bits(30, 2) == 3, in.signedBits(12, 9)
		if mode&1 != 0 {
			if writeBack = offset; mode == 1 {
				offset = 0
			}
		}
	default:
		regs, load = regs[:1], in.has(22) || in&0x3b000000 == 0x18000000
	}
	if !vector {
		transferA64(s, regs, s.regs[rn].plus(offset), load, wide)
	}
	if writeBack != 0 {
		s.add(rn, writeBack)
	}
}

func transferA64(s *state, regs []uint8, addr Value, load, wide bool) {
	if !wide {
		addr = Value{}
	}
	for _, reg := range regs {
		switch {
		case reg == zeroOrSP && !load:
			s.store(addr, noRegister)
		case !load:
			s.store(addr, reg)
		case reg != zeroOrSP:
			s.set(reg, s.load(addr))
		}
		addr = addr.plus(8)
	}
}

func callBeforeA64(code []byte, next uint64) (Call, bool) {
	if len(code) != 4 || next%4 != 0 {
		return Call{}, false
	}
	in := a64(binary.LittleEndian.Uint32(code))
	st := in.control(next - 4)
	return Call{Direct: in&0xfc000000 == 0x94000000, Target: st.target}, st.control == call
}
