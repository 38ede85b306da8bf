package unwind

import (
	"encoding/binary"

	"github.com/symreplay/symreplay/internal/unwinding/flow"
)

// isGoexit reports whether pc is where every goroutine returns to: the second
// instruction of runtime.goexit, which is a no-op, a call and a no-op.
func isGoexit(t *Table, arch Arch, pc uint64) bool {
	if arch == AMD64 {
		b := t.bytesAt(pc - 1)
		return pc%16 == 1 && len(b) >= 8 && b[0] == 0x90 && b[1] == 0xe8 && b[6] == 0x90 && b[7] == 0xcc
	}
	const movX0X0, blMask, bl = 0xaa0003e0, 0xfc000000, 0x94000000
	b, le := t.bytesAt(pc-4), binary.LittleEndian
	return len(b) >= 12 && le.Uint32(b) == movX0X0 && le.Uint32(b[4:])&blMask == bl && le.Uint32(b[8:]) == movX0X0
}

// isGoRow reports whether the FDE in w.machine is for Go code. C code in the same
// file has its entries in .eh_frame.
func (w *Walker) isGoRow(t *Table) bool { return t.isGo && !w.machine.FDE.InEHFrame() }

// goFPFirst reports whether the frame pointer is the best way out of a Go frame.
// It is in any function that has made a call, and it alone stays right when the
// runtime has switched stacks. On arm64 the innermost record is below the stack
// pointer, so it may be missing from the copy.
func (w *Walker) goFPFirst() bool {
	fp, ok := w.regs.get(w.abi.fp)
	return ok && !w.interrupted && (w.regs.Arch == AMD64 || fp != w.stack.Addr-8)
}

// stepByGoFP trusts the chain further than others, since Go always keeps it. It
// may lead to another stack, and past a call that the runtime injected for a
// preemption or a panic, whose return address is the interrupted instruction.
func (w *Walker) stepByGoFP(g *guess, fp uint64) Stop {
	if fp == 0 {
		return StopEnd
	}
	ra, ok := w.read(fp + 8)
	switch {
	case !ok:
		return StopStackCut
	case ra == 0:
		return StopEnd
	case !w.code.holds(ra) || w.inspect(ra).follows:
		return w.try(g)
	}
	stop := w.take(g, ra)
	w.interrupted = true
	return stop
}

// goFrame turns a rule from Go's .debug_frame into a guess. The rule cannot be
// taken on trust, as it is wrong once the runtime has switched stacks, and it
// leaves out the frame pointer.
func (w *Walker) goFrame(r *rule) flow.Frame {
	at := func(kind flow.Kind, off int64) flow.Value {
		return flow.Value{Kind: kind, Reg: r.base, Off: r.offset + int32(off)}
	}
	f := flow.Frame{SP: at(flow.Register, 0), Return: flow.Value{Kind: flow.Register, Reg: r.ra}}
	if off, saved := r.slot(r.ra, w.abi); saved {
		f.Return = at(flow.Memory, off)
	}
	switch {
	case w.regs.Arch == ARM64:
		f.FP = at(flow.Register, -8) // Go keeps it just below the frame.
	case r.offset >= 16:
		f.FP = at(flow.Memory, -16)
	default:
		f.FP = flow.Value{Kind: flow.Register, Reg: w.abi.fp}
	}
	return f
}
