package naming

import (
	"cmp"
	"math/bits"
	"slices"
	"sync/atomic"
)

// A part is the addresses that a goroutine takes at a time. It ends with a unit of
// DWARF where it can, so that no two goroutines wait for the same tables.
const minPart, maxPart = 4, 256

// A plan is a batch cut into parts.
type plan struct {
	// listed holds the addresses whose units are known, in the order in which those are
	// inflated. The others are in order of address.
	listed, unlisted queue
	lastUnit         int  // the offset of the last of those units
	searches         bool // some code's unit must be searched for
}

type request struct {
	addr  uint64
	index int
}

type queue struct {
	parts [][]request
	taken atomic.Int64
}

func (q *queue) take() []request {
	if n := int(q.taken.Add(1)); n <= len(q.parts) {
		return q.parts[n-1]
	}
	return nil
}

func (q *queue) left() int { return max(len(q.parts)-int(q.taken.Load()), 0) }

// goesByUnits reports whether most answers will come from DWARF.
func (f *File) goesByUnits() bool { return f.lines != nil && f.golang == nil }

// A run is neighbouring addresses of one unit.
type run struct {
	unit     int // its offset, or -1
	requests []request
}

func (f *File) plan(addrs []uint64) *plan {
	p, sorted := &plan{lastUnit: -1}, sortRequests(addrs)
	runs := []run{{-1, sorted}}
	if f.goesByUnits() && len(addrs) >= minShared {
		_ = f.Read(func() { runs, p.searches = f.lines.runsOf(sorted) }) // any order is right
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.unit, b.unit) })
	for _, r := range runs {
		if r.unit < 0 {
			// There should still be a few parts for each goroutine.
			p.unlisted.parts = slices.AppendSeq(p.unlisted.parts, slices.Chunk(r.requests, min(max(len(addrs)/64, minPart), maxPart)))
			continue
		}
		for part := range slices.Chunk(r.requests, maxPart) {
			p.listed.add(part, r.unit == p.lastUnit)
		}
		p.lastUnit = r.unit
	}
	return p
}

// add joins a part to the one before, if that is small or of the same unit.
func (q *queue) add(part []request, sameUnit bool) {
	if n := len(q.parts) - 1; n >= 0 && len(q.parts[n])+len(part) <= maxPart && (sameUnit || len(q.parts[n]) < minPart) {
		q.parts[n] = append(q.parts[n], part...)
		return
	}
	q.parts = append(q.parts, part)
}

// runsOf also reports whether some of the addresses are code without a known unit.
func (l *lines) runsOf(sorted []request) (runs []run, searches bool) {
	for len(sorted) > 0 {
		unit := l.data.UnitAt(sorted[0].addr - l.shift)
		n := 1
		for n < len(sorted) && unit.Holds(sorted[n].addr-l.shift) {
			n++
		}
		runs, sorted = append(runs, run{unit.Offset, sorted[:n]}), sorted[n:]
		searches = searches || unit.Offset < 0 && unit.Code
	}
	return runs, searches
}

// sortRequests puts addresses roughly in order, which keeps the tables in the cache.
// It is a counting sort with about as many bins as addresses.
func sortRequests(addrs []uint64) []request {
	if len(addrs) == 0 {
		return nil
	}
	low := slices.Min(addrs)
	extent := slices.Max(addrs) - low
	shift := max(bits.Len64(extent)-bits.Len(uint(len(addrs))), 0)
	starts := make([]uint32, extent>>shift+2)
	for _, addr := range addrs {
		starts[(addr-low)>>shift+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	sorted := make([]request, len(addrs))
	for i, addr := range addrs {
		bin := (addr - low) >> shift
		sorted[starts[bin]] = request{addr, i}
		starts[bin]++
	}
	return sorted
}
