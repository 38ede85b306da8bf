package armcode

import (
	"math/bits"

	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// maxSlots is room for every register twice over.
const maxSlots = 28

// slot is a word that a path has stored on the stack.
type slot struct{ addr, val value }

// state is the machine at one point of one path.
type state struct {
	addr   uint32 // of the next instruction, with the Thumb bit
	it     itState
	flags  flagSet
	calls  uint16 // how many the path has passed
	popped uint16 // registers last written by a pop
	pushes uint8  // how often the path has pushed lr
	stored uint8  // how many of slots are in use
	regs   [16]value
	slots  [maxSlots]slot
}

func startAt(addr uint32, it itState, flags flagSet) state {
	s := state{addr: addr, it: it, flags: flags}
	for reg := range uint8(pc) {
		s.regs[reg] = step.In(reg)
	}
	return s
}

// onStack reports whether addr is a known distance from sp, and that distance.
func (s *state) onStack(addr value) (int32, bool) {
	top := s.regs[sp]
	return addr.Off - top.Off, addr.Kind == sum && top.Kind == sum && addr.Reg == top.Reg
}

// released reports whether v was loaded from a part of the stack that has been
// given up since, as a restored register is.
func (s *state) released(v value) bool {
	if v.Kind != saved {
		return false
	}
	v.Kind = sum
	distance, ok := s.onStack(v)
	return ok && distance < 0
}

func (s *state) load(addr value) value {
	if addr.Kind == tableSlot {
		return value{Kind: tableWord, Off: addr.Off}
	}
	if addr.Kind != sum {
		return value{}
	}
	for _, slot := range s.slots[:s.stored] {
		if slot.addr == addr {
			return slot.val
		}
	}
	if addr.Reg == sp && addr.Off < 0 {
		return value{} // nothing lived there at the start
	}
	return step.At(addr.Reg, addr.Off)
}

// store notes a word written to the stack. Stores through other pointers are
// taken not to hit a saved register, and plain stores of scratch values are not
// worth a slot.
func (s *state) store(addr, val value, push bool) {
	if _, ok := s.onStack(addr); !ok {
		return
	}
	for i := range s.slots[:s.stored] {
		if s.slots[i].addr == addr {
			s.slots[i].val = val
			return
		}
	}
	matters := val.Kind == sum && val.Reg >= 4 || s.released(val)
	if (push || matters) && s.stored < maxSlots {
		s.slots[s.stored] = slot{addr, val}
		s.stored++
	}
}

// holder returns the address of the live stack slot that the path stored v in.
func (s *state) holder(v value) (value, bool) {
	for _, slot := range s.slots[:s.stored] {
		if distance, ok := s.onStack(slot.addr); slot.val == v && (!ok || distance >= 0) {
			return slot.addr, true
		}
	}
	return value{}, false
}

func (s *state) forget(set uint16) {
	for ; set != 0; set &= set - 1 {
		s.regs[bits.TrailingZeros16(set)] = value{}
	}
}

// returnFromCall applies what any callee may do.
func (s *state) returnFromCall() {
	s.forget(0x000f | bit(ip))
	s.regs[lr] = value{Kind: spent}
	s.flags, s.popped = anyFlags, 0
	s.calls++
}

// execute applies an instruction's effect on registers and stack. regs[pc] must
// hold pc as the instruction reads it, and holds the target after a jump.
func (s *state) execute(in *inst, code *Code) {
	r := &s.regs
	s.popped &^= in.writes()
	switch in.op {
	case opConst:
		r[in.rd] = numberOf(uint32(in.imm))
	case opTop:
		if low := r[in.rd]; low.Kind == number {
			r[in.rd] = numberOf(uint32(low.Off)&0xffff | uint32(in.imm)<<16)
		} else {
			r[in.rd] = value{}
		}
	case opAddImm:
		r[in.rd] = plus(r[in.rn], in.imm)
	case opAdd:
		r[in.rd] = add(r[in.rn], shifted(r[in.rm], in.imm))
	case opSub:
		r[in.rd] = subtract(r[in.rn], shifted(r[in.rm], in.imm))
	case opShift:
		r[in.rd] = shifted(r[in.rn], in.imm)
	case opIndexed:
		r[in.rd] = s.indexed(in)
	case opLiteral:
		if word, ok := code.data(uint32(in.imm), 4); ok && in.rd != noReg {
			r[in.rd] = numberOf(word)
		} else {
			s.forget(bit(in.rd))
		}
	case opLoad, opStore:
		s.transfer(in)
	}
	s.forget(in.clobber)
	if in.setsFlags {
		s.flags = anyFlags
	}
}

func (s *state) indexed(in *inst) value {
	for _, reg := range [...]uint8{in.rn, in.rm} {
		if base := s.regs[reg]; base.Kind == number {
			return value{Kind: tableWord, Off: base.Off}
		}
	}
	return value{}
}

func (s *state) transfer(in *inst) {
	base := s.regs[in.rn]
	addr := plus(base, in.imm)
	stack := in.rn == sp && in.step != 0
	if in.op == opLoad {
		s.regs[in.rn] = plus(base, in.step)
	}
	move := func(reg uint8) {
		if in.op == opStore {
			s.store(addr, s.regs[reg], stack)
		} else {
			s.regs[reg] = s.load(addr)
			if stack {
				s.popped |= bit(reg)
			}
		}
		addr = plus(addr, 4)
	}
	for set := in.list; set != 0; set &= set - 1 {
		move(uint8(bits.TrailingZeros16(set)))
	}
	for _, reg := range [...]uint8{in.rd, in.rd2} {
		if reg != noReg {
			move(reg)
		}
	}
	if in.op == opStore {
		s.regs[in.rn] = plus(base, in.step)
	}
}

// savesLink reports whether the instruction pushes lr.
func (in *inst) savesLink() bool {
	return in.op == opStore && in.rn == sp && in.step < 0 && (in.list|bit(in.rd)|bit(in.rd2))&bit(lr) != 0
}
