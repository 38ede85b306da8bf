package flow

import "github.com/go-delve/delve/pkg/dwarf/regnum"

const (
	rsp = regnum.AMD64_Rsp
	rbp = regnum.AMD64_Rbp
)

// AMD64 is x86-64.
var AMD64 = &ISA{
	sp: rsp, fp: rbp, lr: noRegister,
	preserved: 1<<rsp | 1<<rbp | 1<<regnum.AMD64_Rbx | 0xf<<regnum.AMD64_R12,
	execute:   executeX86, callBefore: callBeforeX86, maxCall: 7,
}

// dwarfX86 turns an instruction's register number into DWARF's.
var dwarfX86 = [16]uint8{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15}

func executeX86(s *state, code []byte) step {
	in, ok := decodeX86(code)
	if !ok {
		return step{}
	}
	st := step{control: in.control(), size: in.size}
	if in.table == 1 || in.opcode != 0xff {
		st.target = s.pc + uint64(in.size) + uint64(in.imm)
	}
	if st.control == next && !in.vector && !in.moveFrame(s) {
		in.clobber(s)
	}
	return st
}

func (in *x86) control() control {
	switch op, ext := in.opcode, in.reg&7; {
	case in.vector || in.table > 1:
	case in.table == 1 && op&0xf0 == 0x80:
		return branch
	case in.table == 1 && (op == 0x0b || op == 0xb9 || op == 0xff): // ud2, ud1, ud0
		return stuck
	case in.table == 1 && op == 0x1f, in.table == 0 && op == 0x90 && in.rex == 0:
		return padding
	case in.table == 1:
	case op&0xf0 == 0x70 || op&0xfc == 0xe0:
		return branch
	case op == 0xe9 || op == 0xeb:
		return jump
	case op == 0xe8 || op == 0xff && ext == 2:
		return call
	case op == 0xc2 || op == 0xc3:
		return ret
	case op == 0xff && ext == 4 && in.ripRelative:
		return stubJump
	case op == 0xff && ext == 4:
		return computed
	case op == 0xcc || op == 0xf4 || op == 0xca || op == 0xcb || op == 0xcf || op == 0xff && (ext == 3 || ext == 5):
		return stuck
	case op == 0 && in.size == 2 && in.mod == 0 && in.reg == 0 && in.rm == 0: // zeroed memory
		return stuck
	}
	return next
}

// moveFrame executes the instructions that frames are made and unmade with.
func (in *x86) moveFrame(s *state) bool {
	op, reg, wide := in.opcode, dwarfX86[in.reg], in.rex&rexW != 0
	inOpcode := dwarfX86[op&7|in.rex&rexB<<3]
	switch ext := in.reg & 7; {
	case in.table != 0:
		return false
	case op&0xf8 == 0x50:
		pushX86(s, inOpcode)
	case op&0xf8 == 0x58:
		s.set(inOpcode, popX86(s))
	case op == 0x68 || op == 0x6a || op == 0x9c || op == 0xff && ext == 6:
		pushX86(s, noRegister)
	case op == 0x8f:
		in.setOperand(s, popX86(s))
	case op == 0x9d:
		popX86(s)
	case op == 0xc8: // enter
		pushX86(s, rbp)
		s.set(rbp, s.regs[rsp])
		s.set(rsp, Value{})
	case op == 0xc9: // leave
		s.set(rsp, s.regs[rbp])
		s.set(rbp, popX86(s))
	case wide && op == 0x89 && in.mod != 3:
		s.store(in.address(s), reg)
	case wide && op == 0x89:
		in.setOperand(s, s.regs[reg])
	case wide && op == 0x8b:
		s.set(reg, in.operand(s))
	case wide && op == 0x8d:
		s.set(reg, in.address(s))
	case wide && (op == 0x81 || op == 0x83) && in.mod == 3 && ext == 0:
		s.add(dwarfX86[in.rm], in.imm)
	case wide && (op == 0x81 || op == 0x83) && in.mod == 3 && ext == 5:
		s.add(dwarfX86[in.rm], -in.imm)
	default:
		return false
	}
	return true
}

// clobber forgets the register that a common integer instruction writes.
func (in *x86) clobber(s *state) {
	var toReg, toRM, byteSized bool
	switch op, ext := in.opcode, in.reg&7; {
	case in.table == 1:
		toReg = op&0xf0 == 0x40 || op == 0xaf || op&0xf6 == 0xb6 || op == 0xb8 || op == 0xbc || op == 0xbd
	case in.table != 0:
	case op < 0x38 && op&7 < 4, op&0xfc == 0x88: // arithmetic but cmp; mov
		toReg, toRM, byteSized = op&2 != 0, op&2 == 0, op&1 == 0
	case op == 0x63 || op == 0x69 || op == 0x6b || op == 0x8d:
		toReg = true
	case op == 0x87:
		toReg, toRM = true, true
	case op == 0x81 || op == 0x83:
		toRM = ext != 7
	case op == 0xc1 || op == 0xc7 || op == 0xd1 || op == 0xd3:
		toRM = true
	case op == 0xf7:
		toRM = ext == 2 || ext == 3
	case op == 0xff:
		toRM = ext < 2
	case op&0xf8 == 0xb8 || op&0xf8 == 0x90:
		s.set(dwarfX86[op&7|in.rex&rexB<<3], Value{})
	}
	if byteSized && in.rex == 0 {
		return // Numbers 4 and 5 are ah and ch here.
	}
	if toReg {
		s.set(dwarfX86[in.reg], Value{})
	}
	if toRM {
		in.setOperand(s, Value{})
	}
}

func (in *x86) address(s *state) Value {
	if in.indexed {
		return Value{}
	}
	return s.regs[dwarfX86[in.rm]].plus(in.disp)
}

func (in *x86) operand(s *state) Value {
	if in.mod == 3 {
		return s.regs[dwarfX86[in.rm]]
	}
	return s.load(in.address(s))
}

func (in *x86) setOperand(s *state, v Value) {
	if in.mod == 3 {
		s.set(dwarfX86[in.rm], v)
	} else {
		s.store(in.address(s), noRegister)
	}
}

func pushX86(s *state, reg uint8) {
	s.add(rsp, -8)
	s.store(s.regs[rsp], reg)
}

func popX86(s *state) Value {
	v := s.load(s.regs[rsp])
	s.add(rsp, 8)
	return v
}

// callBeforeX86 tries each length that a call can have, less its prefixes. If
// the bytes read both ways, the call counts as indirect, which claims less.
func callBeforeX86(code []byte, next uint64) (c Call, found bool) {
	for ; len(code) >= 2; code = code[1:] {
		if code[0] != 0xe8 && code[0] != 0xff {
			continue
		}
		if in, ok := decodeX86(code); ok && in.size == len(code) && in.control() == call {
			if in.opcode == 0xff {
				return Call{}, true
			}
			c, found = Call{Direct: true, Target: next + uint64(in.imm)}, true
		}
	}
	return c, found
}
