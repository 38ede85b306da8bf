package v8log

import "github.com/symreplay/symreplay/symbolize"

// dump watches a run of creations with no move and no running JavaScript between
// them. When logging starts or resumes, V8 announces all existing code in such a
// run, and that names unlogged code. An ordinary creation at the same address
// does not: the address may have been reused.
type dump struct {
	announced bool // the run follows the profiler's start
	builtins  int
	// repeats counts creations of code that was known, and fresh those of the rest.
	repeats, fresh int
	names          []dumpName
}

type dumpName struct {
	unlogged, logged *code
	size             uint64
}

// Node 10 announces builtins a few at a time on first use; a dump has hundreds.
const minDumpBuiltins = 100

func (h *heap) startDump() {
	h.applyMoves()
	h.endDump()
	h.dump.announced = true
}

func (h *heap) noteInDump(t symbolize.Time, addr, size uint64, c *code) {
	if len(h.lost.lifetimes) == 0 {
		return
	}
	d := &h.dump
	if c.fn.class == classBuiltin {
		d.builtins++
	}
	lifetime, ok := h.code.Lookup(addr, t)
	switch fate, _ := h.pages.fate(addr, lifetime.Born, t); {
	case !ok || lifetime.Start != addr || fate == dead:
		d.fresh++
	case lifetime.Value.fn == nil:
		d.names = append(d.names, dumpName{lifetime.Value, c, size})
	case lifetime.Value.fn == c.fn && lifetime.Size == size && c.fn.class != classStub:
		d.repeats++
	default:
		d.fresh++
	}
}

func (h *heap) endDump() {
	d := &h.dump
	if d.announced || d.builtins >= minDumpBuiltins || d.repeats > 0 && d.repeats >= d.fresh {
		for _, n := range d.names {
			n.unlogged.fn, n.unlogged.tier = n.logged.fn, n.logged.tier
			n.unlogged.unlogged.most, n.unlogged.unlogged.exact = min(n.size, pageSize), true
		}
	}
	*d = dump{names: d.names[:0]}
}
