package armcode

import "math/bits"

// decodeARM decodes the A32 instruction w at addr (ARM ARM, chapter A5).
func decodeARM(w, addr uint32) inst {
	cond := uint8(w >> 28)
	var in inst
	if cond == 15 {
		in, cond = armUnconditional(w, addr+8), always
	} else {
		in = armConditional(w, addr+8)
	}
	in.length, in.cond, in.exchange = 4, cond, true
	return in
}

func armUnconditional(w, base uint32) inst {
	switch {
	case field(w, 25, 3) == 5: // blx
		return branch(opCall, base+uint32(signExtend(w<<2, 26))+field(w, 24, 1)<<1|1)
	case field(w, 24, 4) == 4 && !isSet(w, 20):
		return vectorTransfer(w)
	case field(w, 27, 1) == 0: // NEON arithmetic, preloads, barriers
		return other(0)
	case field(w, 26, 2) == 3 && field(w, 24, 2) != 3:
		return coprocessor(w, base)
	}
	return inst{}
}

func armConditional(w, base uint32) inst {
	switch field(w, 25, 3) {
	case 0:
		if w&0x90 == 0x90 {
			return armExtra(w, base)
		}
		if w&0x01900000 == 0x01000000 {
			return armMisc(w)
		}
		return armDataReg(w)
	case 1:
		return armDataImm(w)
	case 2:
		return armTransferImm(w, base)
	case 3:
		if isSet(w, 4) {
			return armMedia(w)
		}
		return armTransferReg(w)
	case 4:
		return multiple(isSet(w, 20), reg4(w, 16), uint16(w), isSet(w, 24), isSet(w, 23), isSet(w, 21))
	case 5:
		target := base + uint32(signExtend(w<<2, 26))
		if isSet(w, 24) {
			return branch(opCall, target)
		}
		return branch(opBranch, target)
	}
	if field(w, 24, 4) == 15 {
		return inst{op: opSyscall, imm: int32(field(w, 0, 24))}
	}
	return coprocessor(w, base)
}

// The data-processing opcodes that can move a frame's address or a constant.
const (
	armSub = 2
	armAdd = 4
	armCmp = 10
	armMov = 13
	armMvn = 15
)

func armData(w uint32) inst {
	if field(w, 23, 2) == 2 { // tst, teq, cmp, cmn
		return other(0)
	}
	return other(bit(reg4(w, 12)))
}

func armDataImm(w uint32) inst {
	rd, rn := reg4(w, 12), reg4(w, 16)
	imm16 := field(w, 16, 4)<<12 | field(w, 0, 12)
	switch field(w, 20, 5) {
	case 0x10:
		return constant(rd, imm16)
	case 0x14:
		return inst{op: opTop, rd: rd, imm: int32(imm16)}
	case 0x12, 0x16: // hints and msr
		return other(0).flags(rn != 0)
	}
	imm := bits.RotateLeft32(field(w, 0, 8), -2*int(field(w, 8, 4)))
	in := armData(w)
	switch opcode := field(w, 21, 4); opcode {
	case armAdd, armSub:
		in = addImm(rd, rn, signed(imm, opcode == armAdd))
	case armMov:
		in = constant(rd, imm)
	case armCmp:
		in = limit(imm)
	case armMvn:
		in = constant(rd, ^imm)
	}
	return in.flags(isSet(w, 20))
}

func armDataReg(w uint32) inst {
	in := armData(w)
	if field(w, 4, 3) == 0 { // shifted left by an immediate
		rd, rn, rm, shift := reg4(w, 12), reg4(w, 16), reg4(w, 0), int32(field(w, 7, 5))
		switch field(w, 21, 4) {
		case armAdd:
			in = inst{op: opAdd, rd: rd, rn: rn, rm: rm, imm: shift}
		case armSub:
			in = inst{op: opSub, rd: rd, rn: rn, rm: rm, imm: shift}
		case armMov:
			in = inst{op: opShift, rd: rd, rn: rm, imm: shift}
		}
	}
	return in.flags(isSet(w, 20))
}

func armMisc(w uint32) inst {
	kind, opcode := field(w, 4, 4), field(w, 21, 2)
	switch {
	case kind >= 8 && opcode == 2: // smlal<x><y>
		return other(bit(reg4(w, 16)) | bit(reg4(w, 12)))
	case kind >= 8: // other multiplies of halves
		return other(bit(reg4(w, 16)))
	case w&0x0ffffff0 == 0x012fff10: // bx
		return addImm(pc, reg4(w, 0), 0)
	case w&0x0ffffff0 == 0x012fff30: // blx
		return branch(opCall, 0)
	case kind == 0 && opcode&1 == 1: // msr
		return other(0).flags(true)
	case kind == 0, kind == 1 && opcode == 3, kind == 4, kind == 5: // mrs, clz, crc32, qadd
		return other(bit(reg4(w, 12)))
	}
	return inst{}
}

// armExtra decodes multiplies, exclusives, and transfers of halves and pairs.
func armExtra(w, base uint32) inst {
	rd, rn, kind := reg4(w, 12), reg4(w, 16), field(w, 5, 2)
	if kind == 0 {
		switch {
		case field(w, 20, 5) == 0x1b: // ldrexd
			return other(bit(rd) | bit(rd+1))
		case isSet(w, 24): // stl has no result, and 15 in its place
			return other(bit(rd) &^ bit(pc))
		case isSet(w, 23), field(w, 21, 2) == 2: // long multiplies
			return other(bit(rd) | bit(rn)).flags(isSet(w, 20))
		}
		return other(bit(rn)).flags(isSet(w, 20))
	}
	pair := !isSet(w, 20) && kind != 1
	load := isSet(w, 20) || kind == 2
	pre, back := isSet(w, 24), !isSet(w, 24) || isSet(w, 21)
	off := signed(field(w, 8, 4)<<4|field(w, 0, 4), isSet(w, 23))
	dest := bit(rd)
	if pair {
		dest |= bit(rd + 1)
	}
	switch {
	case !isSet(w, 22):
		return armIndexedOther(load, dest, rn, back)
	case rn == pc && pair && load:
		in := literal(noReg, base+uint32(off), 8)
		in.clobber = dest
		return in
	case pair:
		return transfer(load, rd, rd+1, rn, off, pre, back)
	}
	return narrow(load, rd, rn, off, back)
}

func armIndexedOther(load bool, dest uint16, rn uint8, back bool) inst {
	if !load {
		dest = 0
	}
	if back {
		dest |= bit(rn)
	}
	return other(dest)
}

func armTransferImm(w, base uint32) inst {
	rd, rn, load := reg4(w, 12), reg4(w, 16), isSet(w, 20)
	pre, back := isSet(w, 24), !isSet(w, 24) || isSet(w, 21)
	off := signed(field(w, 0, 12), isSet(w, 23))
	switch {
	case isSet(w, 22):
		return narrow(load, rd, rn, off, back)
	case rn == pc && load:
		return literal(rd, base+uint32(off), 4)
	}
	return transfer(load, rd, noReg, rn, off, pre, back)
}

func armTransferReg(w uint32) inst {
	if w&0x01f00060 == 0x01900000 { // ldr rd, [rn, rm, lsl #n]
		return inst{op: opIndexed, rd: reg4(w, 12), rn: reg4(w, 16), rm: reg4(w, 0)}
	}
	return armIndexedOther(isSet(w, 20), bit(reg4(w, 12)), reg4(w, 16), !isSet(w, 24) || isSet(w, 21))
}

func armMedia(w uint32) inst {
	switch opcode := field(w, 20, 5); {
	case opcode == 0x1f && field(w, 5, 3) == 7: // udf
		return inst{}
	case opcode == 0x14: // smlald
		return other(bit(reg4(w, 16)) | bit(reg4(w, 12)))
	case opcode >= 0x10 && opcode <= 0x18: // multiplies, divides, usad8
		return other(bit(reg4(w, 16)))
	}
	return other(bit(reg4(w, 12)))
}
