package naming

import (
	"context"
	"math"
	"sync"
)

// Answers calls visit for each run of addresses that have one answer, in order from
// zero to the highest. Each run starts after the one before, and two in a row may be
// alike. The Result and its Frames are overwritten once visit returns.
func (f *File) Answers(ctx context.Context, visit func(last uint64, res *Result)) error {
	const runsPerRead = 4096
	// Another core demangles the symbols while this one inflates the DWARF. A gap then
	// also finds its neighbour's name ready.
	ctx, cancel := context.WithCancel(ctx)
	var preparing sync.WaitGroup
	defer preparing.Wait()
	defer cancel()
	preparing.Go(func() {
		_ = f.Read(func() { f.symbols().Prepare(func() bool { return ctx.Err() == nil }) }) // the next Read fails too
	})
	var res Result
	for addr, done := uint64(0), false; !done; {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := f.Read(func() {
			for n := 0; n < runsPerRead && !done; n++ {
				f.lookup(addr, &res)
				last := f.sameThrough(addr)
				visit(last, &res)
				addr, done = last+1, last == math.MaxUint64
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sameThrough asks each table that lookup does how far its answer at addr holds.
func (f *File) sameThrough(addr uint64) uint64 {
	last, askDWARF := uint64(math.MaxUint64), f.lines != nil
	if table := f.golang.table(); table != nil {
		last = table.SameThrough(addr)
		if table.Function(addr) != nil {
			return last
		}
		askDWARF = askDWARF && !table.Covers(addr)
	}
	t := f.symbols()
	last = min(last, t.SameThrough(addr))
	if askDWARF && t.Lookup(addr) != nil {
		at := addr - f.lines.shift
		last = addr + min(last-addr, f.lines.data.SameThrough(at)-at)
	}
	return last
}
