package codemap

import (
	"iter"
	"math"
	"slices"

	"github.com/google/btree"

	"github.com/symreplay/symreplay/internal/chunked"
)

// A heap is a set of lifetimes: rectangles in the plane of addresses and time, no
// two of which intersect.
type heap[T any] struct {
	lifetimes chunked.List[lifetime[T]]
	// live holds the start of each lifetime that has not died, and finds what new
	// code overlaps. The index turns a start into its lifetime; keeping both here
	// would double the tree.
	live    *btree.BTreeG[uint64]
	index   index
	births  births
	now     Time       // no lifetime is born or dies after it
	horizon Time       // lifetimes that died before it are forgotten
	newest  lifetimeID // the last to be filed
	scratch []lifetimeID
}

type lifetimeID = uint32

const (
	none         lifetimeID = math.MaxUint32
	maxLifetimes            = 1 << 30
)

// A lifetime holds a copy of its code's value, since a lookup among a million waits
// for memory at each indirection.
type lifetime[T any] struct {
	start      uint64
	born, died Time
	size       uint32
	origin     origin
	renamed    bool       // it began with a rename
	prev, next lifetimeID // the same code before and after a move or rename
	value      T
}

type origin uint8

const (
	loaded origin = iota
	unknown
	inferred
)

func (s *lifetime[T]) end() uint64 { return s.start + uint64(s.size) }

func (h *heap[T]) forgotten(id lifetimeID) bool { return h.lifetimes.At(id).died < h.horizon }
func (h *heap[T]) life(id lifetimeID) (born, died Time) {
	s := h.lifetimes.At(id)
	return s.born, s.died
}

// chain yields all lifetimes of the code that one belongs to, oldest first.
func (h *heap[T]) chain(id lifetimeID) iter.Seq[lifetimeID] {
	return func(yield func(lifetimeID) bool) {
		at := id
		for h.lifetimes.At(at).prev != none {
			at = h.lifetimes.At(at).prev
		}
		for at != none && yield(at) {
			at = h.lifetimes.At(at).next
		}
	}
}

// find returns the lifetime that holds the point (addr, t).
func (h *heap[T]) find(addr uint64, t Time) (lifetimeID, bool) {
	limit := h.births.limit(t)
	for _, level := range h.index.levels {
		entries := h.index.entriesAt(level, addr, t)
		at := level.offset(addr)
		for i := len(entries) - 1; i >= 0; i-- {
			e := entries[i]
			if at-e.first > e.last-e.first || e.lifetime >= limit {
				continue
			}
			s := h.lifetimes.At(e.lifetime)
			if s.born <= t && t < s.died && addr-s.start < uint64(s.size) {
				return e.lifetime, s.died >= h.horizon
			}
		}
	}
	return none, false
}

func (h *heap[T]) startingAt(addr uint64, t Time) (lifetimeID, bool) {
	id, ok := h.find(addr, t)
	return id, ok && h.lifetimes.At(id).start == addr
}

// liveAt returns the lifetime for a start that is in the tree.
func (h *heap[T]) liveAt(start uint64) lifetimeID {
	// Allocators and compactors put each piece right after the one before.
	if s := h.lifetimes.At(h.newest); s.start == start && s.died == Forever {
		return h.newest
	}
	id, _ := h.find(start, latest)
	return id
}

// overlapping fills the empty ids with the lifetimes that intersect the addresses
// [start, end) during [from, until).
func (h *heap[T]) overlapping(ids []lifetimeID, start, end uint64, from, until Time) []lifetimeID {
	if h.live == nil || start >= end {
		return ids
	}
	if from >= h.now {
		h.live.DescendLessOrEqual(end-1, func(addr uint64) bool {
			// Only the first lifetime below start can reach into the range.
			if id := h.liveAt(addr); h.lifetimes.At(id).end() > start {
				ids = append(ids, id)
			}
			return addr > start
		})
		return ids
	}
	for id := range h.index.near(start, end, from, until) {
		s := h.lifetimes.At(id)
		if s.start < end && start < s.end() && max(s.born, from) < min(s.died, until) && !h.forgotten(id) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// create adds the first lifetime of new code.
func (h *heap[T]) create(t Time, addr, size uint64, value T, o origin) {
	h.place(h.lifetimes.Append(lifetime[T]{start: addr, size: uint32(size), born: t, died: Forever, origin: o, prev: none, next: none, value: value}))
}

// succeed ends a lifetime at t, and continues its code at addr.
func (h *heap[T]) succeed(id lifetimeID, t Time, addr uint64, died Time) lifetimeID {
	s, next := *h.lifetimes.At(id), h.lifetimes.Len()
	if s.next != none {
		died = min(died, h.lifetimes.At(s.next).born)
		h.lifetimes.At(s.next).prev = next
	}
	h.end(id, t)
	h.lifetimes.At(id).next = next
	s.start, s.born, s.died, s.prev, s.renamed = addr, t, died, id, false
	h.lifetimes.Append(s)
	h.place(next)
	return next
}

// place makes room for a lifetime and files it. The lifetime ends those that are there
// at its birth, and is itself ended by the first that comes later.
func (h *heap[T]) place(id lifetimeID) {
	s := h.lifetimes.At(id)
	h.scratch = h.overlapping(h.scratch[:0], s.start, s.end(), s.born, s.died)
	for _, other := range h.scratch {
		if born := h.lifetimes.At(other).born; born > s.born {
			s.died = min(s.died, born)
		} else {
			h.end(other, s.born)
		}
	}
	h.file(id)
}

// file enters a lifetime that intersects no other into the tree and the index.
func (h *heap[T]) file(id lifetimeID) {
	if h.live == nil {
		h.live = btree.NewOrderedG[uint64](32)
	}
	s := h.lifetimes.At(id)
	h.now, h.newest = max(h.now, s.born), id
	if s.died == Forever {
		h.live.ReplaceOrInsert(s.start)
	} else {
		h.now = max(h.now, s.died)
	}
	h.births.note(id, s.born)
	h.index.add(h, id, s.start, s.end())
}

func (h *heap[T]) end(id lifetimeID, t Time) {
	s := h.lifetimes.At(id)
	if s.died == Forever {
		h.live.Delete(s.start)
	}
	s.died, h.now = t, max(h.now, t)
}

// resize gives a new size to the lifetimes of one piece of code, which may now overlap more.
func (h *heap[T]) resize(chain []lifetimeID, size uint32) {
	deaths := make([]Time, len(chain))
	for i, id := range chain {
		deaths[i] = h.lifetimes.At(id).died
		h.end(id, h.lifetimes.At(id).born) // empty, so that it is not in its own way
	}
	for i, id := range chain {
		s := h.lifetimes.At(id)
		s.size = size
		h.scratch = h.overlapping(h.scratch[:0], s.start, s.end(), s.born, deaths[i])
		for _, other := range h.scratch {
			// Earlier code was overwritten. Later code contradicts the evidence,
			// and is trusted more, having been announced.
			if born := h.lifetimes.At(other).born; born > s.born || born == s.born && other > id {
				deaths[i] = min(deaths[i], born)
			} else {
				h.end(other, s.born)
			}
		}
		s.died = deaths[i]
		h.file(id)
	}
}
