package unwind

import (
	"slices"

	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// RepairChain corrects a call chain that was recorded by following frame
// pointers, as Linux does for perf record -g. chain starts with the pc, and its
// other frames have Return set. It is changed in place, and may grow by one.
//
// A function that has not linked a frame record, as a leaf never does, hides its
// caller from such a chain. If regs has the link register, and the tables or the
// instructions show that the caller is missing, it is put back with MethodLR. If
// it is missing and the register no longer holds it, the next frame is marked
// Inferred. regs may be nil, and needs nothing but Arch and that register.
//
// Return is cleared on an address that no call has left: a signal's trampoline,
// or the function to which a fiber's root returns.
//
// Once its answers are cached it takes some nanoseconds a frame, and allocates
// nothing if chain has room.
func (w *Walker) RepairChain(space Space, regs *Regs, chain []Frame) []Frame {
	var given Regs
	if regs != nil {
		given = *regs
	}
	for i := 0; i < len(chain) && given.Arch == 0; i++ {
		if code, _ := space.CodeAt(chain[i].Addr); code.Table != nil {
			given.Arch = code.Table.arch
		}
	}
	if len(chain) == 0 || given.Arch.cpu().Word == 0 {
		return chain
	}
	given.SetPC(chain[0].Addr)
	w.begin(space, &given, Stack{})
	defer w.end()
	if link, ok := w.frame.Get(w.cpu.Link); ok && w.enter() && w.code.Table != nil {
		chain = w.restoreCaller(chain, w.strip(link))
	}
	for i := 1; i < len(chain); i++ {
		f := &chain[i]
		f.Return = f.Return && !w.isForged(f.Addr)
		f.Addr &^= w.cpu.ModeBit
	}
	return chain
}

// restoreCaller puts the current frame's caller into a chain that lacks it.
func (w *Walker) restoreCaller(chain []Frame, link uint64) []Frame {
	at := w.point()
	p := w.plan(at)
	if len(p.Rules) == 0 || p.Rules[0].Source == step.Signal {
		return chain
	}
	inLink, unlinked := true, true
	for i := range p.Rules {
		inLink = inLink && p.Rules[i].Return == step.In(w.cpu.Link)
		unlinked = unlinked && p.Rules[i].Get(w.cpu.FP) == step.In(w.cpu.FP)
	}
	switch listed := len(chain) > 1 && chain[1].Addr == link; {
	case listed && (!inLink || !unlinked): // Otherwise the function is recursive.
		return chain
	case inLink && p.Verdict == cpu.Sure && w.siteAt(link).sound():
	case (inLink || w.hasNotCalled(at, link)) && w.mayReturnTo(link):
	default:
		if unlinked && len(chain) > 1 {
			chain[1].Inferred = true
		}
		return chain
	}
	return slices.Insert(chain, 1, Frame{Addr: link, Return: true, Method: MethodLR, Inferred: p.Rules[0].Guessed && !w.calledFrom(link)})
}

// hasNotCalled reports whether the function at a point, which has saved the link
// register, still has it too, as in mid-prologue. Any call of its own would have
// left an address in the function, or in a cold part that starts with its frame.
func (w *Walker) hasNotCalled(at cpu.Point, link uint64) bool {
	im := &w.code.Table.image
	isWhole := func(start uint64) bool {
		p := w.plan(cpu.Point{Addr: start})
		return len(p.Rules) > 0 && p.Rules[0].Return == step.In(w.cpu.Link)
	}
	if w.cpu.ModeBit != 0 || w.siteAt(link).kind != siteCall {
		return false // 32-bit ARM has few registers, and uses this one for anything.
	}
	start, known := functionStart(im, at.Addr)
	if !known || !w.code.holds(link-1) {
		return known
	}
	other, known := functionStart(im, link-1-w.code.Bias)
	return known && other != start && isWhole(start) && isWhole(other)
}

// isForged reports whether something other than a call has left a return address.
// Elsewhere than at a function's start, one that follows no call more likely says
// that the file is not the one that ran, and stepping back does no harm. But Go
// injects calls at any instruction.
func (w *Walker) isForged(ra uint64) bool {
	if kind := w.siteAt(ra).kind; kind != siteNoCall {
		return kind == siteTrampoline
	}
	pc := ra &^ w.cpu.ModeBit
	code := w.codeAt(pc)
	if code == nil || code.Table == nil {
		return false
	}
	start, known := functionStart(&code.Table.image, pc-code.Bias)
	return code.Table.isGo || known && start&^w.cpu.ModeBit == pc-code.Bias
}

// functionStart goes by the symbols, or else by the unwind table.
func functionStart(im *cpu.Image, addr uint64) (uint64, bool) {
	start, _, ok := im.Function(addr)
	if !ok {
		start, _, ok = im.CFI.Bounds(addr)
	}
	return start, ok
}
