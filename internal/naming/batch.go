package naming

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// A part is the addresses that a goroutine takes at a time. It ends with a unit
	// of DWARF where it can, so that no two goroutines wait for the same tables.
	minPart, maxPart = 4, 512
	// minShared is the least addresses that are worth starting goroutines for.
	minShared = 8
)

// A Visitor is given the answer for the address with an index, and reports whether
// to go on. The Result and its Frames are overwritten once it returns.
type Visitor func(index int, res *Result) bool

// LookupEach names a batch of virtual addresses, in the order that is fastest, on up
// to workers goroutines, the caller's included. Each of them gets its own Visitor from
// newVisitor. They have all ended when it returns.
func (f *File) LookupEach(addrs []uint64, workers int, newVisitor func() Visitor) {
	b := &batch{file: f, addrs: addrs}
	if len(addrs) < minShared {
		workers = 1
	}
	var wg sync.WaitGroup
	planned := make(chan struct{})
	for i := 1; i < min(workers, len(addrs)/minPart); i++ {
		wg.Go(func() {
			if i == 1 {
				_ = f.Read(func() { f.readTables() }) // each lookup meets the same error
			}
			<-planned
			b.work(newVisitor())
		})
	}
	b.plan()
	close(planned)
	if workers > 1 && b.lastUnit > 0 {
		_ = f.Read(func() { f.lines.data.InflateTo(b.lastUnit, b.wanted) })
	}
	b.work(newVisitor())
	wg.Wait()
}

// readTables reads what every lookup needs.
func (f *File) readTables() {
	if f.golang.table() == nil {
		f.symbols()
	}
}

type batch struct {
	file     *File
	addrs    []uint64
	parts    [][]uint32 // of indexes in addrs
	lastUnit int        // the offset of the last unit that is needed
	taken    atomic.Int64
	stopped  atomic.Bool
}

func (b *batch) wanted() bool { return !b.stopped.Load() }

// plan orders the addresses by their units, as those are inflated, and within a unit
// by address, which keeps its tables in the cache.
func (b *batch) plan() {
	type run struct{ unit, from, to int }
	order := sortedIndexes(b.addrs)
	runs := []run{{to: len(order)}}
	if f := b.file; f.lines != nil && f.golang == nil && len(order) >= minShared {
		var found []run
		err := f.Read(func() {
			for i, index := range order {
				unit, _ := f.lines.data.UnitOffset(b.addrs[index] - f.lines.shift)
				if len(found) == 0 || found[len(found)-1].unit != unit {
					found = append(found, run{unit: unit, from: i})
				}
				found[len(found)-1].to = i + 1
			}
		})
		if err == nil {
			runs = found
		}
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.unit, b.unit) })

	part := make([]uint32, 0, len(order))
	cut := func() { b.parts, part = append(b.parts, part), part[len(part):] }
	// Without units, there should still be a few parts for each goroutine.
	most := maxPart
	if len(runs) == 1 {
		most = min(max(len(order)/64, minPart), maxPart)
	}
	for _, r := range runs {
		if r.unit != b.lastUnit && len(part) >= minPart {
			cut()
		}
		b.lastUnit = r.unit
		for _, index := range order[r.from:r.to] {
			if len(part) == most {
				cut()
			}
			part = append(part, index)
		}
	}
	cut()
}

// sortedIndexes returns the indexes of addrs, roughly in order of address: it is a
// counting sort with about as many bins as addresses.
func sortedIndexes(addrs []uint64) []uint32 {
	order := make([]uint32, len(addrs))
	if len(addrs) == 0 {
		return order
	}
	low := slices.Min(addrs)
	extent := slices.Max(addrs) - low
	shift := max(bits.Len64(extent)-bits.Len(uint(len(addrs)))+1, 0)
	starts := make([]uint32, extent>>shift+2)
	for _, addr := range addrs {
		starts[(addr-low)>>shift+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	for i, addr := range addrs {
		bin := (addr - low) >> shift
		order[starts[bin]] = uint32(i)
		starts[bin]++
	}
	return order
}

// work names parts until none is left. The file is checked once for each part, and
// only then are its answers given out.
func (b *batch) work(visit Visitor) {
	var results []Result
	var frames []Frame
	for b.wanted() {
		n := int(b.taken.Add(1)) - 1
		if n >= len(b.parts) {
			return
		}
		part := b.parts[n]
		results = append(results[:0], make([]Result, len(part))...)
		err := b.file.Read(func() {
			frames = frames[:0]
			for i, index := range part {
				frames = slices.Grow(frames, 32)
				b.file.lookup(b.addrs[index], frames[len(frames):], &results[i])
				frames = frames[:min(len(frames)+len(results[i].Frames), cap(frames))]
			}
		})
		for i, index := range part {
			if err != nil {
				results[i] = Result{Reason: ReasonBadFile, Err: err}
			}
			if !visit(int(index), &results[i]) {
				b.stopped.Store(true)
				return
			}
		}
	}
}
