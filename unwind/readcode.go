package unwind

import "github.com/symreplay/symreplay/internal/unwinding/flow"

// readCode reads the current function in both directions. A path to a return
// that passes no call is sure. Any other may have run on from a call that never
// returns, so the way from the function's start is tried before it.
func (w *Walker) readCode(t *Table) (g guesses) {
	pc, addr := w.regs.r[w.abi.pc]-w.code.Bias, w.lookupPC()-w.code.Bias
	fn := flow.Function{ISA: w.isa(), Text: (*tableText)(t)}
	if start, end, ok := t.functionAt(addr); ok {
		fn.Start, fn.End = start, end
	}
	if t.isGo {
		if r := w.cfiRule(t, addr); r.kind == rulePlain {
			g.add(w.goFrame(&r), MethodCFI)
			return g
		}
	}
	reader := &w.guesser.reader
	forward, hasForward := reader.Forward(&fn, pc, !w.interrupted)
	if hasForward && forward.Sure && forward.SP.Kind != flow.Unknown {
		g.add(forward, w.methodOf(forward))
		return g
	}
	if g.outermost = forward.SP.Kind == flow.Unknown && w.inEntryPoint(t, pc); g.outermost {
		return g
	}
	// A JIT's callee may build its caller's frame, as in V8's baseline code.
	entered, hasEntered := reader.FromStart(&fn, pc, !w.interrupted)
	hasEntered = hasEntered && (t.file != nil || entered.Calls == 0 || entered.SP.Reg == w.abi.fp)
	if hasEntered && entered.Sure {
		g.add(entered, w.methodOf(entered))
	}
	if hasForward {
		g.add(forward, w.methodOf(forward))
	}
	if hasEntered && !entered.Sure {
		w.addBehindSwitch(&g, &fn, pc, entered)
	}
	return g
}

// addBehindSwitch adds the guesses for code that only a switch leads to: the frame
// is as it was at the switch, or it is being popped for a tail call.
func (w *Walker) addBehindSwitch(g *guesses, fn *flow.Function, pc uint64, atSwitch flow.Frame) {
	tail, hasTail := w.guesser.reader.TailCall(fn, pc)
	hasTail = hasTail && w.interrupted
	pops := tail.Return != w.entryGuess().ra
	if hasTail && pops {
		g.add(tail, w.methodOf(tail))
	}
	g.add(atSwitch, w.methodOf(atSwitch))
	if hasTail && !pops {
		g.add(tail, w.methodOf(tail))
	}
}

// inEntryPoint reports whether pc is among a program's first instructions. The
// dynamic loader and musl have no CFI to say that the stack ends there.
func (w *Walker) inEntryPoint(t *Table, pc uint64) bool {
	const entrySize = 128
	if t.file == nil || t.file.Entry == 0 || t.isGo || pc-t.file.Entry > entrySize {
		return false
	}
	fn := flow.Function{ISA: w.isa(), Text: (*tableText)(t), Start: t.file.Entry, End: t.file.Entry + entrySize}
	return w.guesser.reader.Reaches(&fn, pc, !w.interrupted)
}

func (w *Walker) methodOf(f flow.Frame) Method {
	switch f.Return {
	case flow.Value{Kind: flow.Register, Reg: w.abi.ra}:
		return MethodLR
	case flow.Value{Kind: flow.Memory, Reg: w.abi.fp, Off: 8}:
		return MethodFP
	}
	return MethodCode
}
