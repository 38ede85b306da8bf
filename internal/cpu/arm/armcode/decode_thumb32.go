package armcode

import "math/bits"

// isWide reports whether h is the first half of a 32-bit Thumb instruction.
func isWide(h uint32) bool { return h >= 0xe800 }

// decodeThumb32 decodes the 32-bit Thumb instruction at addr whose first half
// is the top of w (ARM ARM, A6.3).
func decodeThumb32(w, addr uint32) inst {
	in := thumb32(w, addr+4)
	in.length, in.cond = 4, always
	if in.op == opBranch && !isSet(w, 12) {
		in.cond = reg4(w, 22)
	}
	return in
}

func thumb32(w, base uint32) inst {
	switch {
	case w>>25 == 0x74 && !isSet(w, 22):
		if mode := field(w, 23, 2); mode == 1 || mode == 2 {
			return multiple(isSet(w, 20), reg4(w, 16), uint16(w), mode == 2, mode == 1, isSet(w, 21))
		}
		return inst{}
	case w>>25 == 0x74:
		return thumbPair(w, base)
	case w>>25 == 0x75:
		return thumbDataReg(w)
	case w>>27 == 0x1e && isSet(w, 15):
		return thumbBranch(w, base)
	case w>>27 == 0x1e && isSet(w, 25):
		return thumbPlainImm(w, base)
	case w>>27 == 0x1e:
		return thumbDataImm(w)
	case field(w, 24, 4) == 15: // NEON arithmetic
		return other(0)
	case isSet(w, 26):
		return coprocessor(w, base)
	case w>>24 == 0xf9 && !isSet(w, 20):
		return vectorTransfer(w)
	case w>>25 == 0x7c:
		return thumbTransfer(w, base)
	case w>>24 == 0xfa && reg4(w, 12) != 15:
		return inst{}
	case w>>23 == 0x1f7: // long multiplies; divides have 15 for the low word
		return other(bit(reg4(w, 8)) | bit(reg4(w, 12))&^bit(pc))
	}
	return other(bit(reg4(w, 8))).flags(w>>23 == 0x1f4 && isSet(w, 20) && !isSet(w, 7))
}

// thumbPair decodes ldrd, strd, the exclusives and table branches.
func thumbPair(w, base uint32) inst {
	rn, rd, rd2, load := reg4(w, 16), reg4(w, 12), reg4(w, 8), isSet(w, 20)
	off := signed(field(w, 0, 8)*4, isSet(w, 23))
	switch {
	case isSet(w, 24) && rn == pc && load:
		in := literal(noReg, base&^3+uint32(off), 8)
		in.clobber = bit(rd) | bit(rd2)
		return in
	case isSet(w, 24) || isSet(w, 21):
		return transfer(load, rd, rd2, rn, off, isSet(w, 24), isSet(w, 21))
	case w&0xfff0ffe0 == 0xe8d0f000:
		return inst{op: opTable, rn: rn, imm: 1 << field(w, 4, 1)}
	case load:
		return other((bit(rd) | bit(rd2)) &^ bit(pc))
	case isSet(w, 23):
		return other(bit(reg4(w, 0)) &^ bit(pc))
	}
	return other(bit(rd2))
}

// The data-processing opcodes that can move a frame's address or a constant.
// With pc for the first operand, orr is mov and orn is mvn.
const (
	thumbOrr = 2
	thumbOrn = 3
	thumbAdd = 8
	thumbSub = 13
)

func thumbDataReg(w uint32) inst {
	rd, rn, rm := reg4(w, 8), reg4(w, 16), reg4(w, 0)
	in := other(bit(rd) &^ bit(pc)) // a comparison has 15 for its result
	if field(w, 4, 2) == 0 && rd != pc {
		shift := int32(field(w, 12, 3)<<2 | field(w, 6, 2))
		switch opcode := field(w, 21, 4); {
		case opcode == thumbAdd:
			in = inst{op: opAdd, rd: rd, rn: rn, rm: rm, imm: shift}
		case opcode == thumbSub:
			in = inst{op: opSub, rd: rd, rn: rn, rm: rm, imm: shift}
		case opcode == thumbOrr && rn == pc:
			in = inst{op: opShift, rd: rd, rn: rm, imm: shift}
		}
	}
	return in.flags(isSet(w, 20))
}

func thumbImm12(w uint32) uint32 { return field(w, 26, 1)<<11 | field(w, 12, 3)<<8 | field(w, 0, 8) }

// expandImm is the manual's ThumbExpandImm.
func expandImm(imm12 uint32) uint32 {
	if imm12 >= 0x400 {
		return bits.RotateLeft32(0x80|imm12&0x7f, -int(imm12>>7))
	}
	return imm12 & 0xff * [...]uint32{1, 0x00010001, 0x01000100, 0x01010101}[imm12>>8]
}

func thumbDataImm(w uint32) inst {
	rd, rn, imm := reg4(w, 8), reg4(w, 16), expandImm(thumbImm12(w))
	in := other(bit(rd))
	switch opcode := field(w, 21, 4); {
	case rd == pc && opcode == thumbSub:
		in = limit(imm)
	case rd == pc:
		in = other(0)
	case opcode == thumbAdd, opcode == thumbSub:
		in = addImm(rd, rn, signed(imm, opcode == thumbAdd))
	case opcode == thumbOrr && rn == pc:
		in = constant(rd, imm)
	case opcode == thumbOrr && imm == 1:
		in.op = opMakeThumb
	case opcode == thumbOrn && rn == pc:
		in = constant(rd, ^imm)
	}
	return in.flags(isSet(w, 20))
}

func thumbPlainImm(w, base uint32) inst {
	rd, rn, imm := reg4(w, 8), reg4(w, 16), thumbImm12(w)
	if rd == pc {
		return inst{}
	}
	switch opcode := field(w, 20, 5); opcode {
	case 0x00, 0x0a: // addw, subw, adr
		off := signed(imm, opcode == 0)
		if rn == pc {
			return constant(rd, base&^3+uint32(off))
		}
		return addImm(rd, rn, off)
	case 0x04:
		return constant(rd, uint32(rn)<<12|imm)
	case 0x0c:
		return inst{op: opTop, rd: rd, imm: int32(uint32(rn)<<12 | imm)}
	}
	return other(bit(rd))
}

func thumbBranch(w, base uint32) inst {
	s, j1, j2, low := field(w, 26, 1), field(w, 13, 1), field(w, 11, 1), field(w, 0, 11)<<1
	far := uint32(signExtend(s<<24|(j1^s^1)<<23|(j2^s^1)<<22|field(w, 16, 10)<<12|low, 25))
	switch link, thumb := isSet(w, 14), isSet(w, 12); {
	case link && thumb:
		return branch(opCall, base+far|1)
	case link && !isSet(w, 0):
		return branch(opCall, base&^3+far)
	case link:
		return inst{}
	case thumb:
		return branch(opBranch, base+far|1)
	case field(w, 23, 3) != 7:
		return branch(opBranch, base+uint32(signExtend(s<<20|j2<<19|j1<<18|field(w, 16, 6)<<12|low, 21))|1)
	}
	switch field(w, 21, 6) {
	case 0x1c: // msr
		return other(0).flags(true)
	case 0x1d: // hints, barriers
		return other(0)
	case 0x1f: // mrs
		return other(bit(reg4(w, 8)))
	}
	return inst{}
}

// thumbTransfer decodes the loads and stores of one register.
func thumbTransfer(w, base uint32) inst {
	rd, rn, load, size := reg4(w, 12), reg4(w, 16), isSet(w, 20), field(w, 21, 2)
	word := size == 2
	if size == 3 || word && isSet(w, 24) || rn == pc && !load {
		return inst{}
	}
	if !word && rd == pc { // preloads
		return other(0)
	}
	off, pre, back := int32(field(w, 0, 12)), true, false
	switch {
	case rn == pc && word:
		return literal(rd, base&^3+uint32(signed(uint32(off), isSet(w, 23))), 4)
	case rn == pc, isSet(w, 23):
	case isSet(w, 11):
		off, pre, back = signed(field(w, 0, 8), isSet(w, 9)), isSet(w, 10), isSet(w, 8)
	case field(w, 6, 5) != 0:
		return inst{}
	case word && load:
		return inst{op: opIndexed, rd: rd, rn: rn, rm: reg4(w, 0), exchange: true}
	default:
		word = false
	}
	if word {
		return transfer(load, rd, noReg, rn, off, pre, back)
	}
	return narrow(load, rd, rn, off, back)
}
