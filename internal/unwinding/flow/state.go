package flow

// Kind says what a Value is.
type Kind uint8

// The kinds of Value.
const (
	Unknown  Kind = iota
	Register      // register Reg, plus Off
	Memory        // the word at that address
	constant      // Off
)

// Value is a number in terms of the registers and memory at the pc that was
// asked about. Reg is a DWARF number.
type Value struct {
	Kind Kind
	Reg  uint8
	Off  int32
}

const (
	numRegs = 32
	// Values from unnamedBase up stand for a stack pointer that was computed in a
	// way we do not follow. What is pushed there can still be popped again.
	unnamedBase = 64
	maxOffset   = 1 << 30
)

func (v Value) plus(n int64) Value {
	sum := int64(v.Off) + n
	if v.Kind == Memory && n != 0 || v.Kind == Unknown || sum < -maxOffset || sum > maxOffset {
		return Value{}
	}
	v.Off = int32(sum)
	return v
}

// named returns v if a Frame can hold it.
func (v Value) named() Value {
	if v.Kind == constant || v.Reg >= unnamedBase {
		return Value{}
	}
	return v
}

// state is the machine on one path through the code.
type state struct {
	isa     *ISA
	pc      uint64
	calls   int
	callSP  Value // the stack pointer at the last call
	doubts  int
	unnamed uint8
	stored  int
	regs    [numRegs]Value
	stores  [12]store
	// latest is kept whatever it holds: V8 pops its return address, drops the
	// arguments and pushes it back.
	latest store
}

type store struct{ addr, value Value }

func (s *state) reset(isa *ISA, pc uint64) {
	*s = state{isa: isa, pc: pc}
	for n := range s.regs {
		s.regs[n] = Value{Kind: Register, Reg: uint8(n)}
	}
}

func (s *state) set(reg uint8, v Value) {
	if reg == s.isa.sp && v.Kind != Register {
		s.unnamed++
		v = Value{Kind: Register, Reg: unnamedBase | s.unnamed}
	}
	s.regs[reg] = v
}

func (s *state) add(reg uint8, n int64) { s.set(reg, s.regs[reg].plus(n)) }

func (s *state) load(addr Value) Value {
	if addr.Kind != Register {
		return Value{}
	}
	if s.latest.addr == addr {
		return s.latest.value
	}
	for _, st := range s.stores[:s.stored] {
		if st.addr == addr {
			return st.value
		}
	}
	addr.Kind = Memory
	return addr.named()
}

// store writes register from, or with noRegister something else. It remembers
// only what may come back as a part of the frame, so that the list stays short.
func (s *state) store(addr Value, from uint8) {
	var v Value
	if from != noRegister {
		v = s.regs[from]
	}
	if addr.Kind != Register {
		return
	}
	s.latest = store{addr, v}
	for i := range s.stores[:s.stored] {
		if s.stores[i].addr == addr {
			s.stores[i].value = v
			return
		}
	}
	linkage := v.Kind == Register && (v.Reg == s.isa.fp || v.Reg == s.isa.lr) && v.Off == 0 ||
		v.Kind == Memory && (from == s.isa.fp || from == s.isa.lr)
	if linkage && s.stored < len(s.stores) {
		s.stores[s.stored] = store{addr, v}
		s.stored++
	}
}

// call forgets what a callee may change.
func (s *state) call() {
	s.calls++
	s.callSP = s.regs[s.isa.sp]
	for n := range s.regs {
		if s.isa.preserved>>n&1 == 0 {
			s.regs[n] = Value{}
		}
	}
}
