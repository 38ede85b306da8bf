package unwind

import "github.com/symreplay/symreplay/internal/unwinding/cfi"

// step64 leaves a frame on x86-64 or arm64.
func (w *Walker) step64() (Method, Stop) {
	t := w.code.Table
	if t == nil {
		return w.stepUnseen()
	}
	key := w.ruleKey()
	r := w.rules.get(t, key)
	if r == nil {
		r = w.rules.put(t, key, w.rule64(t))
	}
	switch {
	case t.file == nil && r.kind != ruleNone && r.kind != ruleEnd && r.kind != ruleSigreturn:
		return w.applyJIT(t, key, r)
	case r.kind == rulePlain && !w.looseSP:
		return r.method, w.applyPlain(r)
	case r.kind == ruleSigreturn:
		return w.stepSignal()
	case r.kind == ruleNone:
		return w.stepByCode(t, key)
	case r.kind != ruleEnd && w.looseSP:
		return w.applyLoose(r)
	}
	return w.apply(r)
}

// ruleKey tells apart what one address needs as a pc and as a return address.
func (w *Walker) ruleKey() uint64 {
	key := (w.regs.r[w.abi.pc] - w.code.Bias) << 1
	if w.interrupted {
		key |= 1
	}
	return key
}

// rule64 works out the current frame's rule. It is ruleNone where the
// instructions must be read.
func (w *Walker) rule64(t *Table) rule {
	pc, addr := w.regs.r[w.abi.pc]-w.code.Bias, w.lookupPC()-w.code.Bias
	r := w.cfiRule(t, addr)
	row := &w.machine.Row
	switch {
	case t.isGo && isGoexit(t, w.regs.Arch, pc):
		return rule{kind: ruleEnd}
	case (r.kind != rulePlain || w.regs.Arch == ARM64 || t.isGo) && inSigreturn(t, w.regs.Arch, pc):
		// arm64's trampoline has CFI in some kernels, but only for the frame record.
		return rule{kind: ruleSigreturn}
	case r.kind == rulePlain && w.isGoRow(t):
		return rule{} // It needs checking.
	case r.kind == ruleRow && row.CFA.Kind == cfi.IsExpression && t.pltAt(addr) != nil:
		return w.foldPLTExpression(addr, r)
	case r.kind == rulePlain && w.regs.Arch == ARM64:
		return w.mendResolver(t, addr, r)
	case r.kind == ruleNone && t.pltAt(addr) != nil:
		return w.pltRule(t, addr)
	}
	return r
}

// applyJIT steps by a JIT's own table, which is less sure than a compiler's: V8's
// leaves out the pushes in its out-of-line code. Its answer stands if it passes
// the checks, or if the instructions give no other.
func (w *Walker) applyJIT(t *Table, key uint64, r *rule) (Method, Stop) {
	apply, callee := (*Walker).apply, w.frameState
	if w.looseSP {
		apply = (*Walker).applyLoose
	}
	method, stop := apply(w, r)
	if stop == 0 && (method == MethodSignal || w.inspect(w.regs.r[w.abi.pc]).follows) {
		return method, 0
	}
	caller := w.frameState
	w.frameState = callee
	if method, stop := w.stepByCode(t, key); stop == 0 {
		return method, 0
	}
	w.frameState = caller
	return method, stop
}

// applyLoose steps by a table when the stack pointer is a lower bound only: the
// last frame was left by arm64's frame pointer, which may point anywhere in a
// frame. This function's own frame record then tells where its frame is.
func (w *Walker) applyLoose(r *rule) (Method, Stop) {
	fp, hasFP := w.regs.get(w.abi.fp)
	if at, saved := r.slot(w.abi.fp, w.abi); saved && hasFP && r.base == w.abi.sp && w.regs.Arch == ARM64 {
		if sp := fp - uint64(at) - uint64(r.offset); sp >= w.regs.r[w.abi.sp] && w.window(fp, 16) != nil {
			w.regs.set(w.abi.sp, sp)
		}
	}
	method, stop := w.apply(r)
	if stop == 0 && method != MethodSignal && !w.inspect(w.regs.r[w.abi.pc]).follows {
		return 0, StopNoInfo
	}
	return method, stop
}
