package x86

import (
	"github.com/symreplay/symreplay/internal/unwinding/flow"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// The numbers that instructions give to registers.
const (
	ax = iota
	cx
	dx
	bx
	sp
	bp
	si
	di
)

// Mode is what tells 64-bit x86 from 32-bit.
type Mode struct {
	step.ABI
	// DWARF turns an instruction's register number into DWARF's.
	DWARF [16]uint8
	// Exit and ExitGroup are the numbers of those system calls.
	Exit, ExitGroup int32
}

// ISA returns the mode's instruction set.
func (m *Mode) ISA() *flow.ISA {
	return &flow.ISA{
		ABI: m.ABI, Execute: m.execute, Skip: m.skip, CallBefore: m.callBefore, MaxCall: 7,
		Pushed: m.pushedInPLT, InRetpoline: inRetpoline, CallsFragments: m.Word == 4,
		ThrowEnds: [][]string{
			{"\x89\xcc", "\x59", "\xff\xe1"}, // mov %cx,%sp; pop %cx; jmp *%cx
			{"\x89\xcc", "\xc3"},             // mov %cx,%sp; ret
		},
	}
}

// machine applies one instruction to a state.
type machine struct {
	instruction
	*Mode
	s *flow.State
}

func (m *Mode) execute(s *flow.State, code []byte) flow.Inst {
	if control, size, distance := plainTransfer(code); size != 0 {
		return flow.Inst{Control: control, Size: size, Target: m.Wrap(s.PC + uint64(size) + uint64(distance))}
	}
	in := machine{Mode: m, s: s}
	if !in.decode(code, m.Word == 8) {
		return flow.Inst{Control: flow.Trap}
	}
	out := flow.Inst{Control: in.control(), Size: uint8(in.size)}
	switch direct := in.table == 1 || in.opcode != 0xff; {
	case out.Control == flow.Next && in.isSystemCall():
		out.Control = in.systemCall()
	case out.Control == flow.Next:
		if !in.vector && !in.moveFrame() {
			in.clobber()
		}
	case out.Control == flow.Return:
		out.Pops = uint16(in.imm)
	case out.Control == flow.Call && direct && in.imm == 0 && !in.long: // clang's way to fetch the pc
		in.push(step.None)
		out.Control = flow.Next
	case direct:
		out.Target = m.Wrap(s.PC + uint64(in.size) + uint64(in.imm))
	case in.fixed:
		out.Slot = in.fixedAddress()
	}
	return out
}

// fixedAddress returns the address of an operand that has no base or index register.
func (in *machine) fixedAddress() uint64 {
	if in.long {
		return in.s.PC + uint64(in.size) + uint64(in.disp)
	}
	return in.Wrap(uint64(in.disp))
}

func (in *instruction) control() flow.Control {
	switch op, ext := in.opcode, in.reg&7; {
	case in.vector || in.table > 1:
	case in.table == 1 && op&0xf0 == 0x80:
		return flow.Branch
	case in.table == 1 && (op == 0x0b || op == 0xb9 || op == 0xff): // ud2, ud1, ud0
		return flow.Trap
	case in.table == 1 && op == 0x1f, in.table == 0 && op == 0x90 && in.rex == 0:
		return flow.Padding
	case in.table == 1:
	case op == 0x8d && !in.long && in.reg == in.rm && in.disp == 0 && !in.indexed: // lea 0(%esi),%esi
		return flow.Padding
	case op&0xf0 == 0x70 || op&0xfc == 0xe0:
		return flow.Branch
	case op == 0xe9 || op == 0xeb:
		return flow.Jump
	case op == 0xe8 || op == 0xff && ext == 2:
		return flow.Call
	case op == 0xc2 || op == 0xc3:
		return flow.Return
	case op == 0xff && ext == 4 && in.fixed:
		return flow.StubJump
	case op == 0xff && ext == 4:
		return flow.IndirectJump
	case op == 0xcc || op == 0xf4 || op == 0xca || op == 0xcb || op == 0xcf || op == 0xff && (ext == 3 || ext == 5):
		return flow.Trap
	case op == 0 && in.size == 2 && in.mod == 0 && in.reg == 0 && in.rm == 0: // zeroed memory
		return flow.Trap
	}
	return flow.Next
}

func (in *instruction) isSystemCall() bool {
	return !in.vector && (in.table == 1 && in.opcode == 0x05 || in.table == 0 && in.opcode == 0xcd)
}

func (in *machine) systemCall() flow.Control {
	number := in.get(ax)
	in.set(ax, step.Value{})
	switch number {
	case constant(int64(in.Exit)):
		return flow.Exit
	case constant(int64(in.ExitGroup)):
		return flow.Trap
	}
	return flow.Next
}

func constant(n int64) step.Value { return step.Value{Kind: flow.Constant}.Add(n) }

// moveFrame executes the instructions that frames are made and unmade with.
func (in *machine) moveFrame() bool {
	s, op, ext := in.s, in.opcode, in.reg&7
	inOpcode := op&7 | in.rex&rexB<<3
	wide := in.rex&rexW != 0 || !in.long && !in.short
	switch {
	case in.table != 0:
		return false
	case op&0xf8 == 0x50:
		in.push(in.DWARF[inOpcode])
	case op&0xf8 == 0x58:
		in.set(inOpcode, in.pop())
	case op == 0x68 || op == 0x6a || op == 0x9c || op == 0xff && ext == 6 || op < 0x20 && op&7 == 6:
		in.push(step.None)
	case op == 0x8f:
		in.setOperand(in.pop())
	case op == 0x9d || op < 0x20 && op&7 == 7:
		in.pop()
	case op == 0x60: // pusha
		for reg := range uint8(8) {
			in.push(in.DWARF[reg])
		}
	case op == 0x61: // popa
		for _, reg := range [...]uint8{di, si, bp, ax, bx, dx, cx, ax} {
			in.set(reg, in.pop())
		}
	case op == 0xc8: // enter
		in.push(in.FP)
		in.set(bp, in.get(sp))
		s.Add(in.SP, in.SP, -in.imm)
	case op == 0xc9: // leave
		in.set(sp, in.get(bp))
		in.set(bp, in.pop())
	case op&0xf8 == 0xb8 && in.size <= 6, op == 0xb0: // musl's system calls load al alone
		in.set(inOpcode, constant(in.imm))
	case op == 0x31 && in.mod == 3 && in.reg == in.rm:
		in.set(in.rm, constant(0))
	case !wide:
		return false
	case op&0xf0 == 0x40: // inc, dec
		in.set(inOpcode, in.get(inOpcode).Add(1-int64(op&8)/4))
	case op == 0x89 && in.mod != 3:
		s.Store(in.address(), in.DWARF[in.reg])
	case op == 0x89:
		in.set(in.rm, in.get(in.reg))
	case op == 0x8b && in.mod == 3:
		in.set(in.reg, in.get(in.rm))
	case op == 0x8b:
		in.set(in.reg, s.Load(in.address()))
	case op == 0x8d && in.fixed:
		in.set(in.reg, constant(int64(in.fixedAddress())))
	case op == 0x8d && !in.indexed:
		s.Add(in.DWARF[in.reg], in.DWARF[in.rm], in.disp)
	case (op == 0x81 || op == 0x83) && in.mod == 3 && ext == 0:
		s.Add(in.DWARF[in.rm], in.DWARF[in.rm], in.imm)
	case (op == 0x81 || op == 0x83) && in.mod == 3 && ext == 5:
		s.Add(in.DWARF[in.rm], in.DWARF[in.rm], -in.imm)
	default:
		return false
	}
	return true
}

// clobber forgets the register that a common integer instruction writes.
func (in *machine) clobber() {
	var toReg, toRM, byteSized bool
	switch op, ext := in.opcode, in.reg&7; {
	case in.table == 1:
		toReg = op&0xf0 == 0x40 || op == 0xaf || op&0xf6 == 0xb6 || op == 0xb8 || op == 0xbc || op == 0xbd
	case in.table != 0:
	case op < 0x38 && op&7 < 4, op&0xfc == 0x88: // arithmetic but cmp; mov
		toReg, toRM, byteSized = op&2 != 0, op&2 == 0, op&1 == 0
	case op < 0x38 && op&7 < 6, op == 0xa1:
		in.set(ax, step.Value{})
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
		in.set(op&7|in.rex&rexB<<3, step.Value{})
	}
	if byteSized && in.rex == 0 {
		return // Numbers 4 and 5 are ah and ch here.
	}
	if toReg {
		in.set(in.reg, step.Value{})
	}
	if toRM {
		in.setOperand(step.Value{})
	}
}

func (in *machine) get(reg uint8) step.Value    { return in.s.Regs[in.DWARF[reg]] }
func (in *machine) set(reg uint8, v step.Value) { in.s.Set(in.DWARF[reg], v) }

func (in *machine) address() step.Value {
	if in.indexed {
		return step.Value{}
	}
	return in.get(in.rm).Add(in.disp)
}

func (in *machine) setOperand(v step.Value) {
	if in.mod == 3 {
		in.set(in.rm, v)
	} else {
		in.s.Store(in.address(), step.None)
	}
}

// push takes a DWARF number, or step.None.
func (in *machine) push(from uint8) {
	in.s.Add(in.SP, in.SP, -int64(in.Word))
	in.s.Store(in.get(sp), from)
}

func (in *machine) pop() step.Value {
	v := in.s.Load(in.get(sp))
	in.s.Add(in.SP, in.SP, int64(in.Word))
	return v
}

// callBefore tries each length that a call can have, less its prefixes. If the
// bytes read both ways, the call counts as indirect, which claims less.
func (m *Mode) callBefore(code []byte, next uint64) (target uint64, found bool) {
	var in instruction
	for ; len(code) >= 2; code = code[1:] {
		if code[0] != 0xe8 && (code[0] != 0xff || code[1]>>3&7 != 2) || !in.decode(code, m.Word == 8) || in.size != len(code) {
			continue
		}
		if in.opcode == 0xff {
			return 0, true
		}
		target, found = m.Wrap(next+uint64(in.imm)), true
	}
	return target, found
}
