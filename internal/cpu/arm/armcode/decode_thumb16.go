package armcode

// decodeThumb16 decodes the 16-bit Thumb instruction h at addr (ARM ARM, A6.2).
// Most arithmetic sets the flags only outside an IT block.
func decodeThumb16(h, addr uint32, inIT bool) inst {
	in := thumb16(h, addr+4, !inIT)
	in.length, in.cond = 2, always
	if h>>12 == 0xd && in.op == opBranch {
		in.cond = reg4(h, 8)
	}
	return in
}

func thumb16(h, base uint32, sets bool) inst {
	low, mid, high := reg3(h, 0), reg3(h, 3), reg3(h, 8)
	imm5, imm8, load := int32(field(h, 6, 5)), field(h, 0, 8), isSet(h, 11)
	switch h >> 11 {
	case 0x00:
		return inst{op: opShift, rd: low, rn: mid, imm: imm5, setsFlags: sets}
	case 0x01, 0x02:
		return other(bit(low)).flags(sets)
	case 0x03:
		return thumbAddSub(h).flags(sets)
	case 0x04:
		return constant(high, imm8).flags(sets)
	case 0x05:
		return limit(imm8)
	case 0x06, 0x07:
		return addImm(high, high, signed(imm8, !isSet(h, 11))).flags(sets)
	case 0x08:
		return thumbData(h, sets)
	case 0x09:
		return literal(high, base&^3+imm8*4, 4)
	case 0x0a, 0x0b:
		if field(h, 9, 3) == 4 {
			return inst{op: opIndexed, rd: low, rn: mid, rm: reg3(h, 6)}
		}
		return narrow(field(h, 9, 3) >= 3, low, mid, 0, false)
	case 0x0c, 0x0d:
		return transfer(load, low, noReg, mid, imm5*4, true, false)
	case 0x0e, 0x0f, 0x10, 0x11:
		return narrow(load, low, mid, 0, false)
	case 0x12, 0x13:
		return transfer(load, high, noReg, sp, int32(imm8*4), true, false)
	case 0x14:
		return constant(high, base&^3+imm8*4)
	case 0x15:
		return addImm(high, sp, int32(imm8*4))
	case 0x16, 0x17:
		return thumbMisc(h, base)
	case 0x18, 0x19:
		return multiple(load, high, uint16(imm8), false, true, !load || !isSet(imm8, uint(high)))
	case 0x1a, 0x1b:
		switch reg4(h, 8) {
		case 14: // udf
			return inst{}
		case 15:
			return inst{op: opSyscall}
		}
		return branch(opBranch, base+uint32(signExtend(h<<1, 9))|1)
	}
	return branch(opBranch, base+uint32(signExtend(h<<1, 12))|1)
}

func thumbAddSub(h uint32) inst {
	rd, rn, third := reg3(h, 0), reg3(h, 3), reg3(h, 6)
	switch {
	case isSet(h, 10):
		return addImm(rd, rn, signed(uint32(third), !isSet(h, 9)))
	case isSet(h, 9):
		return inst{op: opSub, rd: rd, rn: rn, rm: third}
	}
	return inst{op: opAdd, rd: rd, rn: rn, rm: third}
}

func thumbData(h uint32, sets bool) inst {
	if !isSet(h, 10) {
		if opcode := field(h, 6, 4); opcode == 8 || opcode == 10 || opcode == 11 { // tst, cmp, cmn
			return other(0).flags(true)
		}
		return other(bit(reg3(h, 0))).flags(sets)
	}
	rd, rm := reg3(h, 0)|uint8(field(h, 7, 1)<<3), reg4(h, 3)
	switch field(h, 8, 2) {
	case 0:
		return inst{op: opAdd, rd: rd, rn: rd, rm: rm}
	case 1:
		return other(0).flags(true)
	case 2:
		return addImm(rd, rm, 0)
	}
	if reg3(h, 0) != 0 {
		return inst{}
	}
	if isSet(h, 7) {
		return branch(opCall, 0)
	}
	return inst{op: opAddImm, rd: pc, rn: rm, exchange: true}
}

func thumbMisc(h, base uint32) inst {
	list := uint16(h & 0xff)
	switch reg4(h, 8) {
	case 0x0:
		return addImm(sp, sp, signed(field(h, 0, 7)*4, !isSet(h, 7)))
	case 0x1, 0x3, 0x9, 0xb:
		return branch(opCompare, base+field(h, 9, 1)<<6+field(h, 3, 5)<<1|1)
	case 0x2, 0xa: // extend, reverse
		return other(bit(reg3(h, 0)))
	case 0x4, 0x5:
		return multiple(false, sp, list|uint16(field(h, 8, 1)<<lr), true, false, true)
	case 0xc, 0xd:
		return multiple(true, sp, list|uint16(field(h, 8, 1)<<pc), false, true, true)
	case 0x6: // setend, cps
		return other(0)
	case 0xf:
		if h&15 == 0 { // hints
			return other(0)
		}
		if reg4(h, 4) != 15 {
			return inst{op: opIT, imm: int32(list)}
		}
	}
	return inst{}
}
