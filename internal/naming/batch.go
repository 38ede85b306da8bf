package naming

import (
	"slices"
	"sync"
	"sync/atomic"
)

// minShared is the least addresses that are worth starting goroutines for.
const minShared = 8

// A Visitor is given the answer for the address with an index, and reports whether
// to go on. The Result and its Frames are overwritten once it returns.
type Visitor func(index int, res *Result) bool

// LookupEach names a batch of virtual addresses, in the order that is fastest, on up
// to workers goroutines, the caller's included. Each of them gets its own Visitor from
// newVisitor. They have all ended when it returns.
func (f *File) LookupEach(addrs []uint64, workers int, newVisitor func() Visitor) {
	b := &batch{file: f}
	plan := sync.OnceValue(func() *plan {
		p := f.plan(addrs)
		b.plan.Store(p)
		return p
	})
	var wg sync.WaitGroup
	if workers > 1 && len(addrs) >= minShared {
		for range min(workers, len(addrs)/minPart) - 1 {
			wg.Go(func() { b.work(newVisitor(), &plan().listed, &plan().unlisted) })
		}
		if f.goesByUnits() {
			_ = f.Read(func() { f.lines.data.Inflate(b.needsMore) }) // each lookup meets the same error
		}
	}
	// The search for an unlisted address is long, and is best begun once it need not wait.
	b.work(newVisitor(), &plan().unlisted, &plan().listed)
	wg.Wait()
}

type batch struct {
	file    *File
	plan    atomic.Pointer[plan] // nil until it is made
	stopped atomic.Bool
}

// needsMore reports whether so many bytes of .debug_info may not be enough.
func (b *batch) needsMore(have int) bool {
	p := b.plan.Load()
	if p == nil {
		return true
	}
	return !b.stopped.Load() && (have <= p.lastUnit || p.searches && p.listed.left()+p.unlisted.left() > 0)
}

// work names parts until none is left. The file is checked once for each part, and
// only then are its answers given out.
func (b *batch) work(visit Visitor, first, second *queue) {
	var results []Result
	var frames []Frame
	for !b.stopped.Load() {
		part := first.take()
		if part == nil {
			part = second.take()
		}
		if part == nil {
			return
		}
		results = append(results[:0], make([]Result, len(part))...)
		err := b.file.Read(func() {
			frames = frames[:0]
			for i := range part {
				frames = slices.Grow(frames, 32)
				results[i].Frames = frames[len(frames):]
				b.file.lookup(part[i].addr, &results[i])
				frames = frames[:min(len(frames)+len(results[i].Frames), cap(frames))]
			}
		})
		for i := range part {
			if err != nil {
				results[i].Fail(err)
			}
			if !visit(part[i].index, &results[i]) {
				b.stopped.Store(true)
				return
			}
		}
	}
}
