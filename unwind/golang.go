package unwind

import (
	"bytes"
	"slices"

	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// isGoSection reports whether a section's name shows that its file is Go's.
func isGoSection(name string) bool {
	return name == ".gopclntab" || name == ".data.rel.ro.gopclntab" || name == ".go.buildinfo" || name == ".note.go.buildid"
}

// isGoexit reports whether pc is where every goroutine returns to: the second
// instruction of runtime.goexit.
func (w *Walker) isGoexit(im *cpu.Image, pc uint64) bool {
	habits := &w.cpu.Go
	size, after := uint64(len(habits.NoOp)), pc+habits.CallSize
	if !im.Within(pc, habits.NoOp, size) || !im.Within(after, habits.NoOp, 0) {
		return false
	}
	// Calls that were inlined leave no-ops too, but not at a function's start.
	if size == 1 && (pc%16 != 1 || !im.Within(after+1, []byte{0xcc}, 0)) {
		return false
	}
	target, _ := w.reader().CallBefore(im, after)
	return target != 0
}

// isGoCode reports whether a table address is in Go's own code. The C code of a program with cgo has entries in .eh_frame.
func (w *Walker) isGoCode(t *Table, addr uint64) bool {
	return t.isGo && !w.machine.Locate(t.image.CFI.EHFrame(), addr)
}

// hasGoPrologue reports whether the function at a table address starts by making a frame.
func (w *Walker) hasGoPrologue(t *Table, start uint64) bool {
	code := t.image.At(start)
	return len(code) >= 4 && slices.Contains(w.cpu.Go.Prologues, [4]byte(code))
}

// goStateAt returns the state of the frame pointer at a point, going by the compiler's fixed
// prologue, or zero. That settles nearly every address of a Go program, in a tenth of the time
// that summarizing its function would take.
func (w *Walker) goStateAt(t *Table, at cpu.Point) cpu.FPState {
	if w.cpu.Go.StateAt == nil {
		return 0
	}
	start, end, ok := w.framedGoFunction(t, at.Inside())
	code := t.image.At(start)
	if ok && at.Returned {
		_, ok = w.reader().CallBefore(&t.image, at.Addr)
	}
	if !ok || uint64(len(code)) < end-start {
		return 0
	}
	return w.cpu.Go.StateAt(code[:end-start], at.Addr-start, at.Returned)
}

// framedGoFunction returns the bounds of the function at a table address, if it is Go's and starts by making a frame.
func (w *Walker) framedGoFunction(t *Table, addr uint64) (start, end uint64, ok bool) {
	if !t.isGo {
		return 0, 0, false
	}
	start, end, ok = t.image.Function(addr)
	return start, end, ok && w.hasGoPrologue(t, start) && w.isGoCode(t, start)
}

// planGo plans for a file with Go code. Go's .debug_frame cannot be taken on
// trust, as it is wrong once the runtime has switched stacks, and it leaves out
// the frame pointer. C code in the same file has its entries in .eh_frame.
func (w *Walker) planGo(t *Table, at cpu.Point, p *cpu.Plan) {
	im, habits, c := &t.image, &w.cpu.Go, w.cpu
	found, _ := w.machine.Find(im.CFI, at.Inside())
	var table step.Rule
	switch {
	case w.isGoexit(im, at.Addr):
		p.Verdict = cpu.Outermost
		return
	case found && w.machine.FDE.InEHFrame():
		w.reader().Plan(im, at, p)
		return
	case found && habits.KeepsFP && w.machine.Row.Plain(&c.ABI, &table):
		table.Unchanged = 1 << c.FP
		if record := int32(2 * c.Word); table.SP.Off >= record {
			table.Set(c.FP, step.At(table.SP.Reg, table.SP.Off-record))
		}
		p.Add(&table)
	default:
		w.reader().Plan(im, at, p)
	}
	if p.Verdict == cpu.Sure && (at.Returned || habits.KeepsFP) {
		p.Verdict = cpu.Guess
	}
	p.ByRecord = habits.KeepsFP
	for i := range p.Rules {
		if r := &p.Rules[i]; habits.RecordBelow && !r.InexactSP {
			r.Set(c.FP, r.SP.Add(-int64(c.Word)))
		}
	}
}

// stepGo unwinds a frame of Go code. The frame pointer is the best guide in any
// function that has made a call, and it alone stays right when the runtime has
// switched stacks. But a record below the stack pointer may be missing from the copy.
func (w *Walker) stepGo(p *cpu.Plan) Stop {
	f := &w.frame
	fp, hasFP := f.Get(w.cpu.FP)
	if !p.ByRecord || !hasFP {
		return w.stepByCheckedRules(p)
	}
	if f.Interrupted || w.cpu.Go.RecordBelow && fp == w.memory.Addr-w.cpu.Word {
		if stop := w.stepByBestRule(p.Rules); stop != StopNoInfo {
			return stop
		}
	}
	// A function calls morestack before it has any frame, so the frame pointer skips its caller.
	unlinked := f.source != step.Record && w.hasCalledWithoutFrame()
	if unlinked && w.stepByEntryRule() {
		return 0
	}
	if fp == 0 {
		return w.endOfGoChain()
	}
	m, stop := w.evalRule(&w.cpu.Records[0].Rule)
	switch {
	case stop != 0:
		return w.stopForMissingMemory(largestCopy)
	case m.ra == 0:
		return w.endOfGoChain()
	case w.siteAt(m.ra).plausible():
		w.applyStep(m)
		f.inferred = unlinked
		return 0
	case !w.code.holds(m.ra):
		return StopNoInfo
	}
	// The runtime has injected a call, for a preemption or a panic. Its return
	// address is the interrupted instruction.
	w.applyStep(m)
	f.Interrupted = true
	return 0
}

// hasCalledWithoutFrame reports whether the current frame is a call from outside its function's frame.
func (w *Walker) hasCalledWithoutFrame() bool {
	at := w.point()
	if !at.Returned {
		return false
	}
	o := w.summaryAt(&w.code, at.Inside())
	return o != nil && o.StateAt(at.Inside()) == cpu.FPCallers
}

// stepByEntryRule steps as from a function's first instruction, if that passes the checks.
func (w *Walker) stepByEntryRule() bool {
	w.entry = w.cpu.Entry()
	m, stop := w.checkRule(&w.entry)
	if stop == 0 {
		w.applyStep(m)
	}
	return stop == 0
}

// endOfGoChain tells a thread's first function from morestack and mcall, which
// clear the frame pointer too as they leave a goroutine's stack.
func (w *Walker) endOfGoChain() Stop {
	const window = 32
	before := w.code.Table.image.At(w.frame.PC() - w.code.Bias - window)
	for _, load := range w.cpu.Go.LoadsSP {
		if bytes.Contains(before[:min(window, len(before))], load) {
			return StopOtherStack
		}
	}
	return StopEnd
}
