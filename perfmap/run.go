package perfmap

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/symreplay/symreplay/internal/chunked"
)

// A run indexes consecutive lines, which may overlap, by address. It is sorted by
// start, end and line, and never changed.
type run []item

type item struct {
	start, end uint64
	line       uint32
	// wider is the nearest earlier item that ends later, or -1. A search follows
	// it past everything that ends too early.
	wider int32
}

func compareItems(a, b item) int {
	if a.start != b.start {
		return cmp.Compare(a.start, b.start)
	}
	return cmp.Or(cmp.Compare(a.end, b.end), cmp.Compare(a.line, b.line))
}

// newRun indexes lines, numbering them from first.
func newRun(lines *chunked.List[Entry], first uint32) run {
	r := make(run, lines.Len())
	for i := range lines.Len() {
		e := lines.At(i)
		r[i] = item{start: e.Start, end: e.end(), line: first + i}
	}
	return r.sorted().linked()
}

func (r run) sorted() run {
	if len(r) < 256 || slices.IsSortedFunc(r, compareItems) {
		slices.SortFunc(r, compareItems)
		return r
	}
	r = r.sortedByStart()
	for i := 0; i < len(r); {
		j := i + 1
		for j < len(r) && r[j].start == r[i].start {
			j++
		}
		if j > i+1 {
			slices.SortFunc(r[i:j], compareItems)
		}
		i = j
	}
	return r
}

// sortedByStart is a radix sort that passes over the bits in which all starts
// agree. On a large map it takes a fraction of a comparison sort's time.
func (r run) sortedByStart() run {
	const digitBits = 11
	var differ uint64
	for i := range r {
		differ |= r[i].start ^ r[0].start
	}
	spare := make(run, len(r))
	for shift := uint(0); differ>>shift != 0; {
		if differ>>shift&1 == 0 {
			shift++
			continue
		}
		var next [1 << digitBits]uint32
		for i := range r {
			next[r[i].start>>shift%(1<<digitBits)]++
		}
		var sum uint32
		for digit, n := range next {
			next[digit], sum = sum, sum+n
		}
		for i := range r {
			at := &next[r[i].start>>shift%(1<<digitBits)]
			spare[*at] = r[i]
			*at++
		}
		r, spare, shift = spare, r, shift+digitBits
	}
	return r
}

func (r run) linked() run {
	for i := range r {
		j := int32(i - 1)
		for j >= 0 && r[j].end <= r[i].end {
			j = r[j].wider
		}
		r[i].wider = j
	}
	return r
}

func mergeRuns(a, b run) run {
	r := make(run, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if compareItems(a[0], b[0]) < 0 {
			r, a = append(r, a[0]), a[1:]
		} else {
			r, b = append(r, b[0]), b[1:]
		}
	}
	return append(append(r, a...), b...).linked()
}

// runs indexes all lines, oldest run first. Each run is over twice as long as
// the next, so a new line costs O(log n) in the long run, however large the map.
type runs []run

// with returns the runs with one more, leaving rs as it is for its readers.
func (rs runs) with(r run) runs {
	if len(r) == 0 {
		return rs
	}
	n := len(rs)
	for ; n > 0 && len(rs[n-1]) <= 2*len(r); n-- {
		r = mergeRuns(rs[n-1], r)
	}
	return append(rs[:n:n], r)
}

// touching yields the lines that overlap the addresses first to last, inclusive.
// Lines with equal ranges come as one group, in their order, so that many loads
// at one address can be searched rather than walked.
func (rs runs) touching(first, last uint64) iter.Seq[[]item] {
	return func(yield func([]item) bool) {
		for _, r := range rs {
			for i := r.lastStartingBy(last); i >= 0; {
				if r[i].end <= first {
					i = int(r[i].wider)
					continue
				}
				from := r.groupStart(i)
				if !yield(r[from : i+1]) {
					return
				}
				i = from - 1
			}
		}
	}
}

func (r run) lastStartingBy(addr uint64) int {
	return sort.Search(len(r), func(i int) bool { return r[i].start > addr }) - 1
}

func (r run) groupStart(last int) int {
	same := func(i int) bool { return r[i].start == r[last].start && r[i].end == r[last].end }
	if last == 0 || !same(last-1) {
		return last
	}
	return sort.Search(last, same)
}

// linesBefore returns the part of a group whose lines are below limit.
func linesBefore(group []item, limit uint32) []item {
	if len(group) == 0 || group[len(group)-1].line < limit {
		return group
	}
	return group[:sort.Search(len(group), func(i int) bool { return group[i].line >= limit })]
}
