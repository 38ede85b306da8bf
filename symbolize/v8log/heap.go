package v8log

import (
	"github.com/symreplay/symreplay/codemap"
	"github.com/symreplay/symreplay/internal/chunked"
	"github.com/symreplay/symreplay/symbolize"
)

// code is one compiled or interpreted body, wherever it has been moved.
type code struct {
	// fn is nil for unlogged code, until later evidence names it.
	fn      *function
	created symbolize.Time
	// lastMove proves that the code was alive until then: only live code moves.
	lastMove symbolize.Time
	// unlogged is set if the log has no creation of this code.
	unlogged *unlogged
	tier     tier
	kind     uint8 // V8's number for the kind of code
	// guessed says that one of its moves was matched by an unconfirmed header.
	guessed bool
}

// heap is the history of V8's code. The parser writes it; after finish it is
// only read.
type heap struct {
	code    codemap.Map[*code]
	pages   pages
	headers headers
	burst   burst
	dump    dump
	lost    lostCode
	// firstWasm holds the first WebAssembly code at each address. That is compiled
	// on other threads and may run for long before the main one logs it.
	firstWasm codemap.Map[*code]

	lastCreation symbolize.Time
	newest       *code
	newestAddr   uint64
	// sources pairs functions with their source, to name unlogged code by.
	sources chunked.List[sourceOf]
}

// sourceSpan identifies a function by its script's number and its place there.
type sourceSpan struct{ script, start, end uint64 }

type sourceOf struct {
	span sourceSpan
	fn   *function
}

func (h *heap) create(t symbolize.Time, addr, size uint64, c *code) error {
	h.applyMoves()
	h.noteInDump(t, addr, size, c)
	if err := h.code.Load(t, addr, size, c); err != nil {
		return err
	}
	if c.fn.class == classWasm && len(h.firstWasm.Range(addr, addr+size, 0)) == 0 {
		_ = h.firstWasm.Load(0, addr, size, c) // the same range has just been accepted
	}
	h.pages.get(addr)
	h.lastCreation, h.newest, h.newestAddr = t, c, addr
	return nil
}

func (h *heap) delete(t symbolize.Time, addr uint64) {
	h.applyMoves()
	if lifetime, ok := h.source(addr); ok {
		_ = h.code.Unload(t, lifetime.Start) // fails only if there is no code
	}
}

// describe records which source the code at addr came from. It reports false if
// the log has not announced that code.
func (h *heap) describe(addr uint64, span sourceSpan) bool {
	c := h.newest
	if c == nil || addr != h.newestAddr {
		return false
	}
	h.newest = nil
	h.sources.Append(sourceOf{span, c.fn})
	return true
}

// functionsBySpan gives the function of each piece of source, or nil if it has two.
func (h *heap) functionsBySpan() map[sourceSpan]*function {
	spans := make(map[sourceSpan]*function)
	for i := range h.sources.Len() {
		s := h.sources.At(i)
		if fn, seen := spans[s.span]; !seen {
			spans[s.span] = s.fn
		} else if fn != s.fn {
			spans[s.span] = nil
		}
	}
	return spans
}

func (h *heap) finish() {
	h.applyMoves()
	h.endDump()
	h.lost.finish(h)
	h.sources, h.burst = chunked.List[sourceOf]{}, burst{}
}

// finding is what the log says of one address at one time.
type finding struct {
	// code is nil, or has no fn, on a miss.
	code  *code
	start uint64
	flags symbolize.Flags
	// other is a function that may have been there instead, or once was.
	other *function
	// until is a time before which the finding still holds; zero promises nothing.
	until symbolize.Time
}

func (f *finding) named() bool { return f.code != nil && f.code.fn != nil }

// find applies hindsight to what the map has at addr.
func (h *heap) find(addr uint64, t symbolize.Time) (f finding) {
	lifetime, ok := h.code.Lookup(addr, t)
	if ok {
		f = lifetime.Value.finding(lifetime.Start)
		if t < lifetime.Value.lastMove {
			f.until = min(lifetime.Died, lifetime.Value.lastMove)
			return f
		}
		switch fate, until := h.pages.fate(lifetime.Start, lifetime.Born, t); {
		case fate == dead:
			f, ok = finding{other: lifetime.Value.fn}, false
		case fate == doubtful:
			f.flags |= symbolize.FlagAmbiguous
		case !h.lost.near(addr):
			f.until = min(lifetime.Died, until)
		}
	}
	if h.lost.near(addr) && (!ok || lifetime.Value.unlogged == nil) {
		return h.lost.overrule(f, lifetime.Born, addr, t)
	}
	return f
}

func (c *code) finding(start uint64) finding {
	f := finding{code: c, start: start}
	if c.guessed || c.unlogged != nil {
		f.flags = symbolize.FlagNameInferred
	}
	return f
}

// findCaller is find for an address in a tick's stack. In machine code that is
// a return address. In bytecode it is the current instruction, or one byte
// before the first while the function is being entered.
func (h *heap) findCaller(addr uint64, t symbolize.Time) finding {
	f := h.find(addr+1, t)
	if f.named() && (f.start < addr || f.code.isBytecode(f.start)) {
		return f
	}
	before := h.find(addr-1, t)
	before.until = min(before.until, f.until)
	return before
}

// findEarly finds WebAssembly code that ran before it was logged.
func (h *heap) findEarly(addr uint64, t symbolize.Time) finding {
	first, ok := h.firstWasm.Lookup(addr, 0)
	if !ok || t >= first.Value.created {
		return finding{}
	}
	return finding{code: first.Value, start: first.Start, flags: symbolize.FlagNameInferred}
}

// isBytecode goes by alignment too, since node 8 leaves some bytecode unmarked.
func (c *code) isBytecode(start uint64) bool {
	return c.fn.class == classScript && (c.tier == interpreted || c.tier == noTier && start%4 != 0)
}

// findMoving finds a caller that the collector has moved, but whose address on
// the stack it has not updated yet.
func (h *heap) findMoving(addr uint64, t symbolize.Time) (finding, bool) {
	before, ok := h.pages.lastEvacuation(addr, t)
	if !ok {
		return finding{}, false
	}
	f := h.findCaller(addr, before-1)
	f.flags |= symbolize.FlagNameInferred
	return f, f.named() && f.code.lastMove >= before
}
