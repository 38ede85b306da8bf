package naming

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

type addrRange struct{ start, end uint64 }

// A rangeSet must be merged before it is searched.
type rangeSet []addrRange

// merged sorts the ranges, and joins those that touch.
func (set rangeSet) merged() rangeSet {
	slices.SortFunc(set, func(a, b addrRange) int { return cmp.Compare(a.start, b.start) })
	out := set[:0]
	for _, r := range set {
		if n := len(out); n > 0 && r.start <= out[n-1].end {
			out[n-1].end = max(out[n-1].end, r.end)
		} else if r.start < r.end {
			out = append(out, r)
		}
	}
	return out
}

// from returns the ranges that end after addr.
func (set rangeSet) from(addr uint64) rangeSet {
	return set[sort.Search(len(set), func(i int) bool { return set[i].end > addr }):]
}

func (set rangeSet) has(addr uint64) bool {
	rest := set.from(addr)
	return len(rest) > 0 && rest[0].start <= addr
}

// holes yields the parts of [start, end) that the set lacks.
func (set rangeSet) holes(start, end uint64) iter.Seq2[uint64, uint64] {
	return func(yield func(start, end uint64) bool) {
		at := start
		for _, r := range set.from(start) {
			if r.start >= end {
				break
			}
			if at < r.start && !yield(at, r.start) {
				return
			}
			at = r.end
		}
		if at < end {
			yield(at, end)
		}
	}
}
