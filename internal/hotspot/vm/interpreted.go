package vm

import (
	"github.com/symreplay/symreplay/internal/cpu/amd64"
	"github.com/symreplay/symreplay/unwind"
)

// An interpreted frame keeps these below its frame pointer (cpu/x86/frame_x86.hpp).
const (
	senderSPSlot = 1 * wordSize // the caller's stack pointer, before room was made for locals
	lastSPSlot   = 2 * wordSize // not zero while it calls a Java method
	methodSlot   = 3 * wordSize
	bcpSlot      = 8 * wordSize // the address of the current bytecode, as of the last call
)

// identifyInterpreted finds the method and the bytecode. Where the interpreter is
// between two frames, the method may stay unknown.
func (w *walk) identifyInterpreted(f *frame) unwind.Stop {
	if f.calledJava {
		return w.readInterpretedFrame(f)
	}
	c := w.codeletAt(f.inside())
	switch {
	case c == nil:
		return unwind.StopNoInfo
	case c.isEntry && (!c.hasLinked(f.pc) || f.interrupted && f.sp > f.fp-bcpSlot && c.exitAt(f.pc) == nil):
		f.method = w.method(f.register(amd64.RBX), c.pushesReturn == 0)
		return 0
	case f.interrupted && c.exitAt(f.pc) != nil:
		return 0
	case c.unwinds:
		// Once a frame is removed, the frame pointer is some caller's, and maybe not the next.
		if lastSP, stop := w.word(f.fp - lastSPSlot); stop != 0 || lastSP != 0 {
			return max(stop, unwind.StopNoInfo)
		}
	}
	return w.readInterpretedFrame(f)
}

// hasLinked reports whether an entry has pushed the return address and the frame pointer,
// and set the new one.
func (c *codelet) hasLinked(pc uint64) bool { return c.pushesReturn != 0 && pc >= c.pushesReturn+5 }

func (w *walk) readInterpretedFrame(f *frame) unwind.Stop {
	const maxFrameSize = 1 << 20 // 65,535 words of expression stack, and monitors
	if f.fp-f.sp > maxFrameSize {
		return unwind.StopNoInfo
	}
	addr, stop := w.word(f.fp - methodSlot)
	if stop != 0 {
		return stop
	}
	saved, stop := w.word(f.fp - bcpSlot)
	if stop != 0 {
		return stop
	}
	for _, recheck := range [...]bool{false, true} {
		m := w.method(addr, recheck)
		if m == nil {
			break
		}
		// The running method has its bcp in r13, except while it prepares a call.
		bcp := f.register(amd64.R13)
		if !m.bytecode.holds(bcp) {
			bcp = saved
		}
		isNative := m.bytecode.start == m.bytecode.end && (saved == 0 || saved == m.bytecode.start)
		if isNative || m.bytecode.holds(bcp) {
			f.method = m
			f.bci = int32(bcp - m.bytecode.start)
			return 0
		}
	}
	return unwind.StopNoInfo
}

func (w *walk) leaveInterpreted(f *frame) (frame, unwind.Stop) {
	if !f.calledJava {
		c := w.codeletAt(f.inside()) // identify has found it
		switch e := c.exitAt(f.pc); {
		case e != nil && f.interrupted:
			return w.javaCaller(w.leaveExit(f, e))
		case c.isEntry && c.pushesReturn == 0:
			return w.leaveAdapter(f)
		case c.isEntry && f.pc <= c.pushesReturn+5:
			return w.javaCaller(w.leaveEntry(f, c))
		}
	}
	p, stop := w.above(f.fp + 2*wordSize)
	if stop != 0 {
		return frame{}, stop
	}
	p.sp, stop = w.word(f.fp - senderSPSlot)
	if stop == 0 && p.sp <= f.fp {
		stop = unwind.StopNoProgress
	}
	return w.javaCaller(p, stop)
}

// leaveEntry is for a method's entry up to "push rax; push rbp; mov rbp, rsp; push r13".
// The caller's stack pointer is in r13.
func (w *walk) leaveEntry(f *frame, c *codelet) (p position, stop unwind.Stop) {
	p.fp = f.fp
	switch {
	case f.pc > c.pushesReturn+1:
		p, stop = w.above(f.sp + 2*wordSize)
	case f.pc > c.popsReturn && f.pc <= c.pushesReturn:
		p.pc = f.register(amd64.RAX)
	default:
		p.pc, stop = w.word(f.sp)
	}
	p.sp = f.register(amd64.R13)
	return p, stop
}

func (w *walk) leaveExit(f *frame, e *exit) (p position, stop unwind.Stop) {
	p = position{pc: f.register(e.returnReg), sp: f.register(e.senderReg), fp: f.fp}
	if f.pc <= e.pops {
		p.pc, stop = w.word(f.sp)
	}
	return p, stop
}
