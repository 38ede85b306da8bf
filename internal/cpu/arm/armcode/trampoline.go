package armcode

// SignalReturn reports whether addr is at one of the two instructions of a Linux
// signal trampoline, "mov r7, #sigreturn; svc 0", and whether the handler took a
// siginfo. It takes constant time.
func (c *Code) SignalReturn(addr uint32) (withInfo, ok bool) {
	first := c.decode(addr, 0)
	if first.op == opSyscall {
		addr = c.previous(addr)
		first = c.decode(addr, 0)
	}
	if first.op != opConst || first.rd != 7 || c.decode(addr+uint32(first.length), 0).op != opSyscall {
		return false, false
	}
	return first.imm == sysRTSigreturn, first.imm == sysRTSigreturn || first.imm == sysSigreturn
}

// GoroutineEnd reports whether addr is where every goroutine returns to: the
// second instruction of runtime.goexit, which is a no-op, a call and a no-op. It
// takes constant time.
func (c *Code) GoroutineEnd(addr uint32) bool {
	const movR0R0 = 0xe1a00000
	return addr&3 == 0 && c.word(addr-4) == movR0R0 && c.decode(addr, 0).op == opCall && c.word(addr+4) == movR0R0
}
