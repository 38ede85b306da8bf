package codemap

import (
	"iter"
	"math"
	"slices"

	"github.com/google/btree"

	"github.com/symreplay/symreplay/internal/chunked"
)

// A heap is a set of stays: rectangles in the plane of addresses and time, no
// two of which intersect.
type heap[T any] struct {
	stays chunked.List[stay[T]]
	// live holds the start of each stay that has not died, and finds what new
	// code overlaps. The index turns a start into its stay; keeping both here
	// would double the tree.
	live    *btree.BTreeG[uint64]
	index   index
	births  births
	now     Time   // no stay is born or dies after it
	horizon Time   // stays that died before it are forgotten
	newest  stayID // the last to be filed
	scratch []stayID
}

type stayID = uint32

const (
	none     stayID = math.MaxUint32
	maxStays        = 1 << 30
)

// A stay holds a copy of its code's value, since a lookup among a million waits
// for memory at each indirection.
type stay[T any] struct {
	start      uint64
	born, died Time
	size       uint32
	origin     origin
	renamed    bool   // it began with a rename
	prev, next stayID // the same code before and after a move or rename
	value      T
}

type origin uint8

const (
	loaded origin = iota
	unknown
	inferred
)

func (s *stay[T]) end() uint64 { return s.start + uint64(s.size) }

func (h *heap[T]) forgotten(id stayID) bool { return h.stays.At(id).died < h.horizon }
func (h *heap[T]) life(id stayID) (born, died Time) {
	s := h.stays.At(id)
	return s.born, s.died
}

// chain yields all stays of the code that one belongs to, oldest first.
func (h *heap[T]) chain(id stayID) iter.Seq[stayID] {
	return func(yield func(stayID) bool) {
		at := id
		for h.stays.At(at).prev != none {
			at = h.stays.At(at).prev
		}
		for at != none && yield(at) {
			at = h.stays.At(at).next
		}
	}
}

// find returns the stay that holds the point (addr, t).
func (h *heap[T]) find(addr uint64, t Time) (stayID, bool) {
	limit := h.births.limit(t)
	for _, level := range h.index.levels {
		entries := h.index.entriesAt(level, addr, t)
		at := level.offset(addr)
		for i := len(entries) - 1; i >= 0; i-- {
			e := entries[i]
			if at-e.first > e.last-e.first || e.stay >= limit {
				continue
			}
			s := h.stays.At(e.stay)
			if s.born <= t && t < s.died && addr-s.start < uint64(s.size) {
				return e.stay, s.died >= h.horizon
			}
		}
	}
	return none, false
}

func (h *heap[T]) startingAt(addr uint64, t Time) (stayID, bool) {
	id, ok := h.find(addr, t)
	return id, ok && h.stays.At(id).start == addr
}

// liveAt returns the stay for a start that is in the tree.
func (h *heap[T]) liveAt(start uint64) stayID {
	// Allocators and compactors put each piece right after the one before.
	if s := h.stays.At(h.newest); s.start == start && s.died == Forever {
		return h.newest
	}
	id, _ := h.find(start, latest)
	return id
}

// overlapping fills the empty ids with the stays that intersect the addresses
// [start, end) during [from, until).
func (h *heap[T]) overlapping(ids []stayID, start, end uint64, from, until Time) []stayID {
	if h.live == nil || start >= end {
		return ids
	}
	if from >= h.now {
		h.live.DescendLessOrEqual(end-1, func(addr uint64) bool {
			// Only the first stay below start can reach into the range.
			if id := h.liveAt(addr); h.stays.At(id).end() > start {
				ids = append(ids, id)
			}
			return addr > start
		})
		return ids
	}
	for id := range h.index.near(start, end, from, until) {
		s := h.stays.At(id)
		if s.start < end && start < s.end() && max(s.born, from) < min(s.died, until) && !h.forgotten(id) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// create adds the first stay of new code.
func (h *heap[T]) create(t Time, addr, size uint64, value T, o origin) {
	h.place(h.stays.Append(stay[T]{start: addr, size: uint32(size), born: t, died: Forever, origin: o, prev: none, next: none, value: value}))
}

// succeed ends a stay at t, and continues its code at addr.
func (h *heap[T]) succeed(id stayID, t Time, addr uint64, died Time) stayID {
	s, next := *h.stays.At(id), h.stays.Len()
	if s.next != none {
		died = min(died, h.stays.At(s.next).born)
		h.stays.At(s.next).prev = next
	}
	h.end(id, t)
	h.stays.At(id).next = next
	s.start, s.born, s.died, s.prev, s.renamed = addr, t, died, id, false
	h.stays.Append(s)
	h.place(next)
	return next
}

// place makes room for a stay and files it. The stay ends those that are there
// at its birth, and is itself ended by the first that comes later.
func (h *heap[T]) place(id stayID) {
	s := h.stays.At(id)
	h.scratch = h.overlapping(h.scratch[:0], s.start, s.end(), s.born, s.died)
	for _, other := range h.scratch {
		if born := h.stays.At(other).born; born > s.born {
			s.died = min(s.died, born)
		} else {
			h.end(other, s.born)
		}
	}
	h.file(id)
}

// file enters a stay that intersects no other into the tree and the index.
func (h *heap[T]) file(id stayID) {
	if h.live == nil {
		h.live = btree.NewOrderedG[uint64](32)
	}
	s := h.stays.At(id)
	h.now, h.newest = max(h.now, s.born), id
	if s.died == Forever {
		h.live.ReplaceOrInsert(s.start)
	} else {
		h.now = max(h.now, s.died)
	}
	h.births.note(id, s.born)
	h.index.add(h, id, s.start, s.end())
}

func (h *heap[T]) end(id stayID, t Time) {
	s := h.stays.At(id)
	if s.died == Forever {
		h.live.Delete(s.start)
	}
	s.died, h.now = t, max(h.now, t)
}

// resize gives a new size to the stays of one piece of code, which may now overlap more.
func (h *heap[T]) resize(chain []stayID, size uint32) {
	deaths := make([]Time, len(chain))
	for i, id := range chain {
		deaths[i] = h.stays.At(id).died
		h.end(id, h.stays.At(id).born) // empty, so that it is not in its own way
	}
	for i, id := range chain {
		s := h.stays.At(id)
		s.size = size
		h.scratch = h.overlapping(h.scratch[:0], s.start, s.end(), s.born, deaths[i])
		for _, other := range h.scratch {
			// Earlier code was overwritten. Later code contradicts the evidence,
			// and is trusted more, having been announced.
			if born := h.stays.At(other).born; born > s.born || born == s.born && other > id {
				deaths[i] = min(deaths[i], born)
			} else {
				h.end(other, s.born)
			}
		}
		s.died = deaths[i]
		h.file(id)
	}
}
