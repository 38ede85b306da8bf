package unwind

import (
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/runtimes"
	"github.com/symreplay/symreplay/internal/unwinding/dynlink"
)

// maxSummaryBytes bounds the summaries of one Table, which start afresh beyond it.
const maxSummaryBytes = 16 << 20

// summaryPage is the size of the stretches of code by which summaries are filed.
const summaryPage = 1 << 10

// summaries holds a Table's function summaries, for all Walkers.
type summaries struct {
	mu     sync.RWMutex
	byPage map[uint64][]*cpu.Summary
	size   atomic.Int64
}

// find returns the summary from addr to end, or with a zero end any that holds addr, or nil.
func (c *summaries) find(addr, end uint64) *cpu.Summary {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, o := range c.byPage[addr/summaryPage] {
		if end == 0 && addr-o.Start < o.End-o.Start || o.Start == addr && o.End == end {
			return o
		}
	}
	return nil
}

func (c *summaries) put(o *cpu.Summary) {
	const entryBytes = 48
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byPage == nil || c.size.Load() > maxSummaryBytes {
		c.byPage = map[uint64][]*cpu.Summary{}
		c.size.Store(0)
	}
	for page := o.Start / summaryPage; page <= (o.End-1)/summaryPage; page++ {
		c.byPage[page] = append(c.byPage[page], o)
		c.size.Add(entryBytes)
	}
	c.size.Add(o.Size())
}

// summaryAt returns the summary of the function that holds a table address of code, or
// nil if its bounds or its instructions are not known.
func (w *Walker) summaryAt(code *Code, addr uint64) *cpu.Summary {
	t := code.Table
	// Symbols may nest, and FDEs may cover several. Go's functions and a JIT's do neither.
	if t.isGo || t.image.File == nil {
		if o := t.summaries.find(addr, 0); o != nil {
			return o
		}
	}
	summarizer, ok := w.reader().(cpu.Summarizer)
	if !ok {
		return nil
	}
	start, end, ok := w.bounds(t, addr)
	if !ok || end <= start {
		return nil
	}
	if o := t.summaries.find(start, end); o != nil {
		return o
	}
	o := t.stubSummary(start)
	if o == nil {
		// Go's .debug_frame would have to be inflated, and Go has no cold parts.
		hints := cpu.SummaryHints{NoTable: w.isGoCode(t, start), LinkedAfterCalls: code.JIT && runtimes.FramesOf(code.Name).Linked}
		o = summarizer.Summarize(&t.image, start, end, hints)
		for i := 0; o != nil && t.isGo && i < len(o.Exits); i++ {
			e := &o.Exits[i]
			e.ToFramedGo = e.Via == cpu.ViaAddress && w.hasGoPrologue(t, o.Target(*e))
		}
	}
	if o != nil {
		t.summaries.put(o)
	}
	return o
}

// bounds returns the extent of the function, or of the PLT entry, that holds addr.
func (w *Walker) bounds(t *Table, addr uint64) (start, end uint64, ok bool) {
	im := &t.image
	switch {
	case im.StubsAt(addr) != nil:
		stub, ok := t.linking().StubAt(addr)
		return stub.Start, stub.Start + uint64(stub.Size), ok
	case im.File == nil || t.isGo:
		return im.Function(addr)
	}
	// A symbol is better, since one FDE may cover many functions, as it does V8's builtins.
	if start, end, ok = im.Function(addr); ok {
		return start, end, true
	}
	ok = w.machine.Locate(im.CFI, addr)
	return w.machine.FDE.Start, w.machine.FDE.End, ok
}

// stubSummary returns the summary of the PLT entry at start, or nil if that is none.
func (t *Table) stubSummary(start uint64) *cpu.Summary {
	if t.image.StubsAt(start) == nil {
		return nil
	}
	stub, _ := t.linking().StubAt(start)
	jump := cpu.Exit{End: stub.Size, State: cpu.FPCallers}
	if offset := int64(stub.Slot - start); !stub.Lazy && offset == int64(int32(offset)) {
		jump.Via, jump.To = cpu.ViaSlot, int32(offset)
	}
	return &cpu.Summary{
		Start: start, End: start + uint64(stub.Size),
		States: []cpu.StateRun{{End: stub.Size, State: cpu.FPCallers}}, Exits: []cpu.Exit{jump},
	}
}

// linking returns the PLT, the GOT and the dynamic symbols of a Table that has a file.
func (t *Table) linking() *dynlink.File {
	if t.dynamic.Load() == nil {
		t.dynamic.CompareAndSwap(nil, dynlink.New(t.image.File))
	}
	return t.dynamic.Load()
}
