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

// unwinderSP is how far below its frame's top an entry of libgcc's unwinder saves sp.
const unwinderSP = 12

// entersUnwinder reports whether the call before ret is in an entry of libgcc's
// unwinder, such as _Unwind_Resume, which pushes all registers as one block. The
// second phase of a throw rewrites that block, return address and all.
func (c *Code) entersUnwinder(ret uint32) bool {
	const window, r0ToIP = 6, 0x1fff
	for range window {
		ret = c.previous(ret)
		if in := c.decode(ret, 0); in.op == opStore && in.rn == sp && in.list == r0ToIP {
			in = c.decode(c.previous(ret), 0)
			return in.savesLink() && in.list == bit(ip)|bit(lr)
		}
	}
	return false
}
