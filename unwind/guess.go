package unwind

import "github.com/symreplay/symreplay/internal/unwinding/flow"

// guesser is a Walker's state for x86-64 and arm64 code without a table.
type guesser struct {
	reader  flow.Reader
	guesses cache[guesses]
	sites   cache[callSite]
}

// guesses holds the ways to leave a frame that its instructions suggest, the
// likeliest first.
type guesses struct {
	list  [3]guess
	count uint8
	// outermost is set in a program's entry point, where it never returns.
	outermost bool
}

type guess struct {
	ra, sp, fp flow.Value
	method     Method
}

func (g *guesses) add(f flow.Frame, method Method) {
	next := guess{f.Return, f.SP, f.FP, method}
	if g.count == 0 || g.list[g.count-1] != next {
		g.list[g.count] = next
		g.count++
	}
}

// tableText shows a Table's instructions to package flow.
type tableText Table

func (t *tableText) At(addr uint64) []byte { return (*Table)(t).bytesAt(addr) }

func (w *Walker) isa() *flow.ISA {
	if w.regs.Arch == ARM64 {
		return flow.ARM64
	}
	return flow.AMD64
}

func (w *Walker) guessing() *guesser {
	if w.guesser == nil {
		w.guesser = new(guesser)
	}
	return w.guesser
}

// stepByCode leaves a frame whose instructions are at hand, and no sure table.
func (w *Walker) stepByCode(t *Table, key uint64) (Method, Stop) {
	if t.isGo && w.goFPFirst() {
		return w.stepByFP()
	}
	cache := &w.guessing().guesses
	g := cache.get(t, key)
	if g == nil {
		g = cache.put(t, key, w.readCode(t))
	}
	if g.outermost {
		return 0, StopEnd
	}
	// The frame pointer is no way out of a frame that is cut: it would skip it.
	method, stop := w.tryEach(g)
	if stop == StopNoInfo {
		method, stop = w.stepByFP()
	}
	if stop == StopNoInfo && w.looseSP {
		w.looseSP = false // The lower bound may be the value.
		return w.tryEach(g)
	}
	return method, stop
}

func (w *Walker) tryEach(g *guesses) (Method, Stop) {
	for i := range g.list[:g.count] {
		if stop := w.try(&g.list[i]); stop != StopNoInfo {
			return g.list[i].method, stop
		}
	}
	return 0, StopNoInfo
}

// try steps by a guess if its return address passes the checks. It changes
// nothing otherwise, and returns StopNoInfo or StopStackCut.
func (w *Walker) try(g *guess) Stop {
	ra, stop := w.evaluate(g.ra)
	if stop != 0 {
		return stop
	}
	if ra = w.stripSignature(ra); !w.mayReturnTo(ra) {
		return StopNoInfo
	}
	return w.take(g, ra)
}

// take steps by a guess. Of the caller's registers, only the pc, the stack
// pointer and the frame pointer are then known.
func (w *Walker) take(g *guess, ra uint64) Stop {
	sp, stop := w.evaluate(g.sp)
	loose := stop != 0
	if loose {
		sp = w.regs.r[w.abi.sp]
		if g.ra.Kind == flow.Memory {
			sp = w.regs.r[g.ra.Reg] + uint64(g.ra.Off) + 8
		}
	}
	if sp < w.regs.r[w.abi.sp] {
		return StopNoInfo
	}
	fp, stop := w.evaluate(g.fp)
	if t := w.code.Table; stop != 0 && !loose && t != nil && t.isGo && w.regs.Arch == ARM64 {
		fp, stop = sp-8, 0 // The slot is below the stack pointer, and not in the copy.
	}
	if w.regs.valid = 0; stop == 0 {
		w.regs.set(w.abi.fp, fp)
	}
	w.cut = w.cut || stop == StopStackCut
	w.returnTo(ra, sp)
	w.looseSP = loose
	return 0
}

func (w *Walker) evaluate(v flow.Value) (uint64, Stop) {
	base, ok := w.regs.get(v.Reg)
	if !ok || v.Kind == flow.Unknown || v.Reg == w.abi.sp && w.looseSP {
		return 0, StopNoInfo
	}
	addr := base + uint64(v.Off)
	if v.Kind == flow.Register {
		return addr, 0
	}
	if word, ok := w.read(addr); ok {
		return word, 0
	}
	// A frame pointer may be any number where the code keeps none.
	const largestStack = 8 << 20
	if addr-w.regs.r[w.abi.sp] < largestStack {
		return 0, StopStackCut
	}
	return 0, StopNoInfo
}
