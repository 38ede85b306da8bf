package flow

// leave returns the frame, if the instruction st leaves the function.
func (s *state) leave(st step, bounded bool) (Frame, bool) {
	isa, link := s.isa, s.isa.lr
	sp, fp := s.regs[isa.sp], s.regs[isa.fp]
	switch st.control {
	case ret:
		link = st.link
	case stubJump:
	case computed, jump:
		// Only a tail call comes after the frame pointer is popped. Waiting for
		// the callee's return would fail where its bytes are not at hand.
		if fp.Kind != Memory || fp.Reg != isa.fp || fp.Off != 0 {
			return Frame{}, false
		}
	default:
		return Frame{}, false
	}
	f := Frame{SP: sp.named(), FP: fp.named(), Calls: s.calls, Sure: s.calls+s.doubts == 0}
	if isa.lr == noRegister {
		f.Return, f.SP = s.load(sp).named(), sp.plus(8).named()
	} else {
		f.Return = s.regs[link%numRegs].named()
	}
	belowSP := f.Return.Reg == isa.sp && f.Return.Off < 0
	// A function that calls has usually aligned its stack first. This is the next
	// function's return, reached through a call that never comes back.
	strayed := !bounded && s.calls > 0 && sp == s.callSP && isa.lr == noRegister
	return f, f.Return.Kind != Unknown && !belowSP && !strayed
}

// frameRecord returns what the frame pointer points to, if it has been pointed
// into the stack since the pc.
func (s *state) frameRecord() Frame {
	fp := s.regs[s.isa.fp]
	if fp.Kind != Register || fp.Reg != s.isa.sp {
		return Frame{}
	}
	return Frame{Return: s.load(fp.plus(8)).named(), FP: s.load(fp).named()}
}

// entered returns the frame of a state that was reached from the function's
// start, turning values in terms of the registers then into ones in terms of
// the registers now.
func (s *state) entered() (Frame, bool) {
	isa := s.isa
	base, ok := s.base()
	if !ok {
		return Frame{}, false
	}
	entrySP := Value{Kind: Register, Reg: base, Off: -s.regs[base].Off}
	f := Frame{SP: entrySP, FP: s.locate(isa.fp, entrySP), Calls: s.calls, Sure: true}
	if isa.lr == noRegister {
		f.Return, f.SP = Value{Kind: Memory, Reg: base, Off: entrySP.Off}, entrySP.plus(8)
	} else {
		f.Return = s.locate(isa.lr, entrySP)
	}
	return f, f.Return.Kind != Unknown && (base != isa.sp || entrySP.Off >= 0)
}

// base returns a register at a known distance from the stack pointer on entry.
// A true frame pointer is best, since it holds where a callee pops arguments.
func (s *state) base() (uint8, bool) {
	isa := s.isa
	onStack := func(reg uint8) bool { return s.regs[reg].Kind == Register && s.regs[reg].Reg == isa.sp }
	if onStack(isa.fp) && s.load(s.regs[isa.fp]) == (Value{Kind: Register, Reg: isa.fp}) {
		return isa.fp, true
	}
	return isa.sp, onStack(isa.sp)
}

// locate finds the value that a register had on entry. A live slot is surer
// than a register, which an instruction that we do not follow may have changed.
func (s *state) locate(reg uint8, entrySP Value) Value {
	want, sp := Value{Kind: Register, Reg: reg}, s.regs[s.isa.sp]
	var slot Value
	for _, st := range s.stores[:s.stored] {
		if st.value == want && st.addr.Reg == s.isa.sp && slot.Kind == Unknown {
			slot = Value{Kind: Memory, Reg: entrySP.Reg, Off: entrySP.Off + st.addr.Off}
			if sp.Reg != s.isa.sp || st.addr.Off >= sp.Off {
				return slot
			}
		}
	}
	if s.regs[reg] == want {
		return want
	}
	for n, v := range s.regs {
		if v == want && slot.Kind == Unknown {
			return Value{Kind: Register, Reg: uint8(n)}
		}
	}
	return slot
}
