package unwind

import "github.com/symreplay/symreplay/internal/unwinding/flow"

// stepByFP leaves a frame by its frame record: the caller's frame pointer, then
// the return address. On x86-64 the record is the top of the frame. On arm64
// it may be anywhere in it, so the caller's stack pointer stays loose.
func (w *Walker) stepByFP() (Method, Stop) {
	fp, ok := w.regs.get(w.abi.fp)
	if !ok && w.cut {
		return 0, StopStackCut
	} else if !ok || fp%8 != 0 {
		return 0, StopNoInfo
	}
	g := guess{
		fp: flow.Value{Kind: flow.Memory, Reg: w.abi.fp},
		ra: flow.Value{Kind: flow.Memory, Reg: w.abi.fp, Off: 8},
	}
	if w.regs.Arch == AMD64 {
		g.sp = flow.Value{Kind: flow.Register, Reg: w.abi.fp, Off: 16}
	}
	if t := w.code.Table; t != nil && t.isGo {
		return MethodFP, w.stepByGoFP(&g, fp)
	}
	if fp < w.regs.r[w.abi.sp] {
		return 0, StopNoInfo
	}
	if stop := w.try(&g); stop != StopNoInfo {
		return MethodFP, stop
	}
	return MethodFP, w.tryContinuation(&g, fp)
}

// tryContinuation accepts a frame record that a runtime has forged, so as to
// "return" to a function's first instruction, as V8 does when it deoptimizes.
// No call vouches for it, so the next record must be a sound one.
func (w *Walker) tryContinuation(g *guess, fp uint64) Stop {
	next, _ := w.read(fp)
	ra, _ := w.read(fp + 8)
	nextRA, ok := w.read(next + 8)
	if ra = w.stripSignature(ra); !ok || next <= fp || !w.inspect(w.stripSignature(nextRA)).follows {
		return StopNoInfo
	}
	code := w.codeAt(ra)
	if code == nil || code.Table == nil {
		return StopNoInfo
	}
	if start, _, ok := code.Table.functionAt(ra - code.Bias); !ok || start != ra-code.Bias {
		return StopNoInfo
	}
	stop := w.take(g, ra)
	w.interrupted = true // so that it is not named for the function before
	return stop
}

// stepUnseen leaves a frame whose instructions are not at hand: JIT code that
// only a perf map lists or that nothing does, or a file that was not found.
func (w *Walker) stepUnseen() (Method, Stop) {
	if w.findSignalFrame() {
		return w.stepSignal()
	}
	if !w.interrupted {
		return w.stepByFP()
	}
	entry := w.entryGuess()
	if w.code.JIT && w.regs.r[w.abi.pc] == w.code.Bias && w.try(&entry) == 0 {
		return entry.method, 0
	}
	if pushed, ok := w.pushedGuess(); ok && w.try(&pushed) == 0 {
		return pushed.method, 0
	}
	method, stop := w.stepByFP()
	if stop != 0 && w.code.JIT {
		// Perhaps a leaf without a frame. Only a call that we can see will do.
		if w.regs.Arch == ARM64 {
			entry.sp = flow.Value{} // The link register may have been saved already.
		}
		if ra, cut := w.evaluate(entry.ra); cut == 0 && w.inspect(w.stripSignature(ra)).seen && w.try(&entry) == 0 {
			return entry.method, 0
		}
	}
	return method, stop
}

// entryGuess is the frame at a function's first instruction.
func (w *Walker) entryGuess() guess {
	g := guess{fp: flow.Value{Kind: flow.Register, Reg: w.abi.fp}, sp: flow.Value{Kind: flow.Register, Reg: w.abi.sp}}
	if w.regs.Arch == ARM64 {
		g.ra, g.method = flow.Value{Kind: flow.Register, Reg: w.abi.ra}, MethodLR
	} else {
		g.ra, g.sp.Off, g.method = flow.Value{Kind: flow.Memory, Reg: w.abi.sp}, 8, MethodCode
	}
	return g
}

// pushedGuess is the frame between pushing the frame record and pointing the
// frame pointer at it, which shows as its value on top of the stack.
func (w *Walker) pushedGuess() (guess, bool) {
	g := guess{
		fp:     flow.Value{Kind: flow.Register, Reg: w.abi.fp},
		ra:     flow.Value{Kind: flow.Memory, Reg: w.abi.sp, Off: 8},
		method: MethodFP,
	}
	if w.regs.Arch == AMD64 {
		g.sp = flow.Value{Kind: flow.Register, Reg: w.abi.sp, Off: 16}
	}
	fp, hasFP := w.regs.get(w.abi.fp)
	top, hasTop := w.read(w.regs.r[w.abi.sp])
	return g, hasFP && hasTop && top == fp
}
