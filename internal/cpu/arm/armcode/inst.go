package armcode

import (
	"math/bits"

	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// Registers with a role of their own, by their DWARF numbers.
const (
	// ThumbFP is the frame pointer of Thumb code.
	ThumbFP = 7

	fp = 11
	ip = 12
	sp = 13
	lr = 14
	pc = 15

	noReg = 16
)

// ABI says that a call preserves r4 to r11 (AAPCS 6.1.1).
var ABI = step.ABI{Word: 4, PC: pc, SP: sp, FP: fp, Link: lr, Preserved: 0x0ff0}

// op is what an instruction does, as far as frames are concerned. ARM and Thumb
// decode to the same few. A write to pc by any of them is a jump.
type op uint8

const (
	opInvalid   op = iota // undefined, a trap, or outside the code: no path goes on
	opOther               // makes the registers of clobber unknown
	opLimit               // cmp with imm, as guards a switch
	opMakeThumb           // clobbers by orr with 1
	opConst               // rd = imm
	opTop                 // the top half of rd = imm
	opAddImm              // rd = rn + imm
	opAdd                 // rd = rn + rm<<imm
	opSub                 // rd = rn - rm<<imm
	opShift               // rd = rn << imm
	opLoad                // rd and rd2, or list, from rn + imm; then rn += step
	opStore               // likewise, to memory
	opIndexed             // rd = the word at rn + rm<<2
	opLiteral             // size bytes of data lie at address imm; rd is their first word
	opBranch              // to imm, which carries the Thumb bit
	opCompare             // cbz and cbnz: to imm, or not
	opCall                // to imm, or to a register if imm is 0
	opTable               // tbb and tbh, with entries of imm bytes
	opIT                  // imm is the new IT state
	opSyscall
)

// inst is one decoded instruction.
type inst struct {
	op        op
	length    uint8
	cond      uint8
	rd, rd2   uint8
	rn, rm    uint8
	size      uint8
	setsFlags bool
	exchange  bool // a jump takes its mode from bit 0 of the target
	list      uint16
	clobber   uint16
	imm       int32
	step      int32
}

// writes returns the set of registers that the instruction changes.
func (in *inst) writes() uint16 {
	set := in.clobber
	switch in.op {
	case opConst, opTop, opAddImm, opAdd, opSub, opShift, opIndexed, opLiteral:
		set |= bit(in.rd)
	case opLoad:
		set |= in.list | bit(in.rd) | bit(in.rd2)
	}
	if in.step != 0 {
		set |= bit(in.rn)
	}
	return set
}

// bit returns the set that holds reg alone, or the empty set for noReg.
func bit(reg uint8) uint16 { return uint16(uint32(1) << reg) }

func field(word uint32, low, width uint) uint32 { return word >> low & (1<<width - 1) }
func reg4(word uint32, low uint) uint8          { return uint8(word >> low & 15) }
func reg3(word uint32, low uint) uint8          { return uint8(word >> low & 7) }
func isSet(word uint32, n uint) bool            { return word>>n&1 != 0 }

func signExtend(v uint32, width uint) int32 { return int32(v<<(32-width)) >> (32 - width) }

func signed(v uint32, up bool) int32 {
	if up {
		return int32(v)
	}
	return -int32(v)
}

func other(clobber uint16) inst { return inst{op: opOther, clobber: clobber} }

func limit(imm uint32) inst { return inst{op: opLimit, imm: int32(imm), setsFlags: true} }

func constant(rd uint8, v uint32) inst { return inst{op: opConst, rd: rd, imm: int32(v)} }

func addImm(rd, rn uint8, imm int32) inst { return inst{op: opAddImm, rd: rd, rn: rn, imm: imm} }

func branch(o op, target uint32) inst { return inst{op: o, imm: int32(target)} }

func literal(rd uint8, addr uint32, size uint8) inst {
	return inst{op: opLiteral, rd: rd, imm: int32(addr), size: size, exchange: true}
}

func (in inst) flags(sets bool) inst {
	in.setsFlags = sets
	return in
}

// transfer is a load or store of one or two words at an immediate offset, which
// applies before the access if pre is set and changes rn if back is.
func transfer(load bool, rd, rd2, rn uint8, off int32, pre, back bool) inst {
	in := inst{op: opStore, rd: rd, rd2: rd2, rn: rn, exchange: true}
	if load {
		in.op = opLoad
	}
	if pre {
		in.imm = off
	}
	if back {
		in.step = off
	}
	return in
}

// narrow is a transfer of less than a word, which can hold no saved register.
func narrow(load bool, rd, rn uint8, off int32, back bool) inst {
	in := transfer(false, noReg, noReg, rn, off, false, back)
	if load {
		in.clobber = bit(rd)
	}
	return in
}

// multiple is ldm or stm in any of its four addressing modes.
func multiple(load bool, rn uint8, list uint16, before, up, back bool) inst {
	if list == 0 || rn == pc {
		return inst{}
	}
	size := 4 * int32(bits.OnesCount16(list))
	in := transfer(load, noReg, noReg, rn, signed(uint32(size), up), !up, back)
	if before == up {
		in.imm += 4
	}
	in.list = list
	return in
}

// coprocessor decodes the VFP and coprocessor space, whose low 28 bits are the
// same in both instruction sets. base is pc as the instruction reads it.
func coprocessor(w, base uint32) inst {
	rn, rd, load := reg4(w, 16), reg4(w, 12), isSet(w, 20)
	off := signed(field(w, 0, 8)*4, isSet(w, 23))
	switch {
	case field(w, 24, 4) == 0xe:
		if !isSet(w, 4) || !load {
			return other(0)
		}
		return other(bit(rd) &^ bit(pc)).flags(rd == pc) // mrc, vmov, vmrs
	case field(w, 21, 7) == 0x62: // mcrr, mrrc, vmov of two words
		if load {
			return other(bit(rd) | bit(rn))
		}
		return other(0)
	case field(w, 21, 7) == 0x60:
		return inst{}
	case rn == pc:
		return literal(noReg, base&^3+uint32(off), 4<<field(w, 8, 1))
	}
	return narrow(false, noReg, rn, off, isSet(w, 21)) // vpush and vpop among them
}

// vectorTransfer decodes NEON's vld and vst.
func vectorTransfer(w uint32) inst {
	if reg4(w, 0) == pc {
		return other(0)
	}
	return other(bit(reg4(w, 16)))
}
