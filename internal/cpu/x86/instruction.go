package x86

import "encoding/binary"

// instruction is one instruction, decoded as far as its length and its integer operands
// (Intel SDM, volume 2, chapter 2 and appendix A).
type instruction struct {
	long   bool // is of 64-bit mode
	size   int
	table  uint8 // 0 for one-byte opcodes; 1, 2 and 3 after 0F, 0F 38 and 0F 3A
	opcode byte
	vector bool // a VEX or EVEX instruction
	rex    byte
	short  bool // has the operand-size prefix

	mod, reg, rm uint8 // with the REX bits; rm is the base if mod is not 3
	indexed      bool  // the address is not just rm+disp
	fixed        bool  // it is just disp, from the next instruction in 64-bit mode
	disp, imm    int64
}

const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
)

const maxSize = 15

// What follows each opcode, sixteen to a line:
//
//	.  nothing           m  ModRM             x  invalid
//	b  imm8              B  ModRM and imm8    p  a prefix
//	z  imm16 or imm32    Z  ModRM and that    r  rel32
//	w  imm16             e  imm16 and imm8    v  imm16, imm32 or imm64
//	a  an address        t  ModRM, and for TEST an immediate
const (
	oneByteForms = "" +
		"mmmmbzxxmmmmbzx." + "mmmmbzxxmmmmbzxx" + "mmmmbzpxmmmmbzpx" + "mmmmbzpxmmmmbzpx" +
		"pppppppppppppppp" + "................" + "xx.mppppzZbB...." + "bbbbbbbbbbbbbbbb" +
		"BZxBmmmmmmmmmmmm" + "..........x....." + "aaaa....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw...BZe.w..bx." + "mmmmxxx.mmmmmmmm" + "bbbbbbbbrrxb...." + "p.pp..tt......mm"
	oneByteForms32 = "" +
		"mmmmbz..mmmmbz.." + "mmmmbz..mmmmbz.." + "mmmmbzp.mmmmbzp." + "mmmmbzp.mmmmbzp." +
		"................" + "................" + "..mmppppzZbB...." + "bbbbbbbbbbbbbbbb" +
		"BZBBmmmmmmmmmmmm" + "..........x....." + "aaaa....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.mmBZe.w..b.." + "mmmmbbx.mmmmmmmm" + "bbbbbbbbrrxb...." + "p.pp..tt......mm"
	twoByteForms = "" +
		"mmmmx.....x.xm.B" + "mmmmmmmmmmmmmmmm" + "mmmmxxxxmmmmmmmm" + "......x..x.xxxxx" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mmxxmmmm" +
		"rrrrrrrrrrrrrrrr" + "mmmmmmmmmmmmmmmm" + "...mBmxx...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
)

// decode reads the instruction at the start of code.
func (in *instruction) decode(code []byte, long bool) bool {
	// With bytes to spare, one length check at the end is enough.
	const padded = maxSize + 17
	b, have := code, min(len(code), maxSize)
	if len(code) < padded {
		b = make([]byte, padded)
		copy(b, code)
	}
	*in = instruction{}
	in.long = long
	shortAddr := false
	for forms := in.forms(); in.size < maxSize && forms[b[in.size]] == 'p'; in.size++ {
		prefix := b[in.size]
		in.rex = 0
		if prefix&0xf0 == 0x40 {
			in.rex = prefix
		}
		in.short = in.short || prefix == 0x66
		shortAddr = shortAddr || prefix == 0x67
	}
	form := in.readOpcode(b[in.size:])
	if form == 'm' || form == 'B' || form == 'Z' || form == 't' {
		in.readModRM(b[in.size:])
	}
	n := in.immediateSize(form, shortAddr)
	if in.size+n > have || form == 'x' {
		return false
	}
	in.imm = signed(b[in.size:], n)
	in.size += n
	return true
}

func (in *instruction) forms() string {
	if in.long {
		return oneByteForms
	}
	return oneByteForms32
}

// readOpcode returns the form of what follows.
func (in *instruction) readOpcode(b []byte) byte {
	n := 0
	switch op := b[0]; {
	case op == 0x0f && b[1] == 0x38:
		in.table, n = 2, 2
	case op == 0x0f && b[1] == 0x3a:
		in.table, n = 3, 2
	case op == 0x0f:
		in.table, n = 1, 1
	case !in.long && b[1] < 0xc0: // les, lds and bound, whose opcodes the vector prefixes have taken
	case op == 0xc5:
		in.vector, in.table, n = true, 1, 2
	case op == 0xc4:
		in.vector, in.table, n = true, b[1]&0x1f, 3
	case op == 0x62:
		in.vector, in.table, n = true, b[1]&7, 4
	}
	in.opcode = b[n]
	in.size += n + 1
	switch {
	case in.table == 0 && in.vector:
		return 'x'
	case in.table == 0:
		return in.forms()[in.opcode]
	case in.table == 3:
		return 'B'
	case in.table != 1:
		return 'm'
	case in.vector && in.opcode != 0x77 && twoByteForms[in.opcode] != 'B':
		return 'm'
	}
	return twoByteForms[in.opcode]
}

func (in *instruction) readModRM(b []byte) {
	in.mod, in.reg, in.rm = b[0]>>6, b[0]>>3&7|in.rex&rexR<<1, b[0]&7
	n, dispSize := 1, [...]int{0, 1, 4, 0}[in.mod]
	hasSIB := in.mod != 3 && in.rm == 4
	if hasSIB {
		in.rm, in.indexed = b[1]&7, b[1]>>3&7 != 4 || in.rex&rexX != 0
		n++
	}
	if in.mod == 0 && in.rm == 5 {
		dispSize, in.indexed, in.fixed = 4, true, !hasSIB
	}
	in.rm |= in.rex & rexB << 3
	in.disp = signed(b[n:], dispSize)
	in.size += n + dispSize
}

func (in *instruction) immediateSize(form byte, shortAddr bool) int {
	full := 4
	if in.short && in.rex&rexW == 0 {
		full = 2
	}
	switch {
	case form == 'b' || form == 'B' || form == 't' && in.reg&7 < 2 && in.opcode == 0xf6:
		return 1
	case form == 'w':
		return 2
	case form == 'e':
		return 3
	case form == 'a' && shortAddr && !in.long:
		return 2
	case form == 'r' || form == 'a' && (shortAddr || !in.long):
		return 4
	case form == 'a' || form == 'v' && in.rex&rexW != 0:
		return 8
	case form == 'z' || form == 'Z' || form == 'v' || form == 't' && in.reg&7 < 2:
		return full
	}
	return 0
}

// signed reads an offset, or the unsigned size of ret and enter. It gives zero for other sizes.
func signed(b []byte, size int) int64 {
	switch size {
	case 1:
		return int64(int8(b[0]))
	case 2, 3:
		return int64(binary.LittleEndian.Uint16(b))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(b)))
	}
	return 0
}
