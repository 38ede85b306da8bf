package page

import (
	"cmp"
	"slices"

	"github.com/symreplay/symreplay/internal/function"
	"github.com/symreplay/symreplay/symbolize"
)

// A heap is the generated code of one process, and the samples in it.
type heap struct {
	track  int // the first that was sampled in it
	listed map[string]bool
	code   map[symbolize.JITCode]bool
	dots   []dot
	// sightings has, for the start of each piece of code, the functions that samples
	// established there. A list of code has names only, without places or source maps.
	sightings map[uint64][]sighting
}

type sighting struct {
	time  symbolize.Time
	entry int
}

// heapKey has a name for V8 logs, each of which has its own heap and no pid.
type heapKey struct {
	pid  int
	name string
}

// A dot is the innermost address of a sample that lies in generated code.
type dot struct {
	addr          uint64
	sample, frame int32
	// doubtful says that the name of this address, or of the sampled one, is missing or a guess.
	doubtful bool
}

// addDot is for the sample that was added last.
func (p *Page) addDot(s *symbolize.Sample, track int, lister symbolize.CodeLister) {
	i := 0
	for i < len(s.Stack) && !inHeap(&s.Stack[i].Result) {
		i++
	}
	if i == len(s.Stack) || s.Time == 0 {
		return
	}
	at, key := &s.Stack[i], heapKey{pid: s.PID}
	if s.PID == 0 {
		key.name = s.Thread
	}
	h := p.heaps.list[p.heaps.of(key, func() *heap {
		return &heap{track: track, listed: map[string]bool{}, code: map[symbolize.JITCode]bool{}, sightings: map[uint64][]sighting{}}
	})]
	if lister != nil && !h.listed[at.Module] { // a map may be found after the first sample
		h.listed[at.Module] = true
		for code := range lister.JITCode(s.PID) {
			if code.Origin != symbolize.OriginBuiltin && code.Size > 0 {
				h.code[code] = true
			}
		}
	}
	frames := p.names.framesOf(&at.Result, p.stack.Brief(i).ID(), role{sampled: i == 0})
	outer := len(frames) - 1
	sure := len(at.Frames) > 0 && function.Doubts(&at.Result, outer) == 0
	d := dot{at.Addr, int32(len(p.samples) - 1), frames[outer], !sure || len(s.Stack[0].Frames) == 0 || function.Doubts(&s.Stack[0].Result, 0) != 0}
	if sure {
		h.sight(at.Frames[outer].Start, sighting{s.Time, p.names.frames.list[d.frame].Entry})
	}
	if at.Return && d.addr > 0 {
		d.addr-- // a call may be the last instruction of its code
	}
	h.dots = append(h.dots, d)
}

func (h *heap) sight(start uint64, s sighting) {
	if seen := h.sightings[start]; len(seen) == 0 || seen[len(seen)-1].entry != s.entry {
		h.sightings[start] = append(seen, s)
	}
}

// entriesOf returns the entry of each box that is kept, or -1 for code without a name.
// Code has one entry wherever it was moved.
func (p *Page) entriesOf(h *heap, boxes []box, kept []int) []int {
	sighted := map[int]int{} // by family
	for _, b := range boxes {
		seen := h.sightings[b.Start]
		i, _ := slices.BinarySearchFunc(seen, b.Born, func(s sighting, t symbolize.Time) int { return cmp.Compare(s.time, t) })
		// Without times, several boxes lie at one address, and any may be the one that was seen.
		if i < len(seen) && seen[i].time < b.Died && b.Born != 0 {
			sighted[b.family] = seen[i].entry
		}
	}
	entries := make([]int, len(kept))
	for i, k := range kept {
		b := &boxes[k]
		e, known := sighted[b.family]
		switch {
		case b.Function == "":
			e = -1
		case !known:
			listed := symbolize.Result{Origin: b.Origin, Frames: []symbolize.Frame{{Function: b.Function, Symbol: b.Function, Tier: b.Tier}}}
			e = p.names.entryOf(p.names.functions.Of(&listed, 0))
		}
		entries[i] = e
	}
	return entries
}

func inHeap(res *symbolize.Result) bool {
	return res.Origin == symbolize.OriginJIT || res.Origin != symbolize.OriginBuiltin &&
		(res.Reason == symbolize.ReasonNotInJITMap || res.Reason == symbolize.ReasonNoJITMap)
}

// A box is a piece of code at one address.
type box struct {
	symbolize.JITCode
	before  int  // the box that it was moved from, or -1
	family  int  // the box in which the code was made
	sampled bool // its code lay, at some time, at an address that was sampled
}

// boxes returns the code that lived between two times, oldest first.
func (h *heap) boxes(from, until symbolize.Time) []box {
	var boxes []box
	for code := range h.code {
		if code.Born <= until && code.Died >= from {
			boxes = append(boxes, box{JITCode: code})
		}
	}
	slices.SortFunc(boxes, func(a, b box) int {
		return cmp.Or(cmp.Compare(a.Born, b.Born), cmp.Compare(a.Died, b.Died), cmp.Compare(a.Start, b.Start),
			cmp.Compare(a.Size, b.Size), cmp.Compare(a.Function, b.Function), cmp.Compare(a.Tier, b.Tier))
	})
	addrs := make([]uint64, len(h.dots))
	for i, d := range h.dots {
		addrs[i] = d.addr
	}
	slices.Sort(addrs)
	type departure struct {
		start uint64
		time  symbolize.Time
		name  string
	}
	departures := map[departure]int{}
	for i := range boxes {
		b := &boxes[i]
		b.before, b.family = -1, i
		if before, ok := departures[departure{b.MovedFrom, b.Born, b.Function}]; ok && b.MovedFrom != 0 {
			b.before, b.family = before, boxes[before].family
		}
		departures[departure{b.Start, b.Died, b.Function}] = i
		if j, _ := slices.BinarySearch(addrs, b.Start); j < len(addrs) && addrs[j]-b.Start < b.Size {
			boxes[b.family].sampled = true
		}
	}
	for i := range boxes {
		boxes[i].sampled = boxes[boxes[i].family].sampled
	}
	return boxes
}

// thin keeps about limit of a list, evenly, and at the expense of what is not
// preferred as long as that has half of the quota. It returns their indexes.
func thin(n, limit int, preferred func(i int) bool) (kept []int) {
	var have, seen [2]int64 // the others, and the preferred
	class := func(i int) int {
		if preferred(i) {
			return 1
		}
		return 0
	}
	for i := range n {
		have[class(i)]++
	}
	quota := [2]int64{1: min(have[1], max(int64(limit)/2, int64(limit)-have[0]))}
	quota[0] = min(have[0], int64(limit)-quota[1])
	for i := range n {
		c := class(i)
		if seen[c]*quota[c]%have[c] < quota[c] {
			kept = append(kept, i)
		}
		seen[c]++
	}
	return kept
}
