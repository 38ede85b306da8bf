package codemap

import (
	"math"
	"slices"

	"github.com/google/btree"

	"github.com/symreplay/symreplay/internal/chunked"
)

// A heap is a set of stays: rectangles in the plane of addresses and time, no
// two of which intersect.
type heap[T any] struct {
	stays  chunked.List[stay]
	bodies chunked.List[body[T]]
	// live holds the start of each stay that has not died, and finds what new
	// code overlaps. The index turns a start into its stay; keeping both here
	// would double the tree.
	live    *btree.BTreeG[uint64]
	index   index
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

type stay struct {
	start      uint64
	born, died Time
	body       uint32
	next       stayID // the same code after its next move or rename
}

// A body is what moves leave unchanged.
type body[T any] struct {
	value  T
	size   uint32
	packed uint32 // the code's first stay, above two bits of origin
}

type origin uint32

const (
	loaded origin = iota
	unknown
	inferred
)

func newBody[T any](value T, size uint32, first stayID, o origin) body[T] {
	return body[T]{value, size, first<<2 | uint32(o)}
}

func (b *body[T]) first() stayID  { return b.packed >> 2 }
func (b *body[T]) origin() origin { return origin(b.packed & 3) }

func (h *heap[T]) bodyOf(id stayID) *body[T] { return h.bodies.At(h.stays.At(id).body) }
func (h *heap[T]) endOf(id stayID) uint64    { return h.stays.At(id).start + uint64(h.bodyOf(id).size) }
func (h *heap[T]) forgotten(id stayID) bool  { return h.stays.At(id).died < h.horizon }

// find returns the stay that holds the point (addr, t).
func (h *heap[T]) find(addr uint64, t Time) (stayID, bool) {
	for _, level := range h.index.levels {
		entries := h.index.entriesAt(level, addr, t)
		at := level.offset(addr)
		for i := len(entries) - 1; i >= 0; i-- {
			e := entries[i]
			if at-e.first > e.last-e.first {
				continue
			}
			s := h.stays.At(e.stay)
			if s.born <= t && t < s.died && addr-s.start < uint64(h.bodies.At(s.body).size) {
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
			if id := h.liveAt(addr); h.endOf(id) > start {
				ids = append(ids, id)
			}
			return addr > start
		})
		return ids
	}
	for id := range h.index.near(start, end, from, until) {
		s := h.stays.At(id)
		if s.start < end && start < h.endOf(id) && max(s.born, from) < min(s.died, until) && !h.forgotten(id) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// create adds the first stay of new code.
func (h *heap[T]) create(t Time, addr, size uint64, value T, o origin) {
	b := h.bodies.Append(newBody(value, uint32(size), h.stays.Len(), o))
	h.place(h.stays.Append(stay{start: addr, born: t, died: Forever, body: b, next: none}))
}

// succeed ends a stay at t, and continues its code at addr.
func (h *heap[T]) succeed(id stayID, t Time, addr uint64, died Time) stayID {
	old := *h.stays.At(id)
	if old.next != none {
		died = min(died, h.stays.At(old.next).born)
	}
	h.end(id, t)
	next := h.stays.Append(stay{start: addr, born: t, died: died, body: old.body, next: old.next})
	h.stays.At(id).next = next
	h.place(next)
	return next
}

// place makes room for a stay and files it. The stay ends those that are there
// at its birth, and is itself ended by the first that comes later.
func (h *heap[T]) place(id stayID) {
	s := h.stays.At(id)
	h.scratch = h.overlapping(h.scratch[:0], s.start, h.endOf(id), s.born, s.died)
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
	h.index.add(&h.stays, id, h.endOf(id))
}

func (h *heap[T]) end(id stayID, t Time) {
	s := h.stays.At(id)
	if s.died == Forever {
		h.live.Delete(s.start)
	}
	s.died, h.now = t, max(h.now, t)
}

// resize gives a new size to the stays of one body, which may now overlap more.
func (h *heap[T]) resize(chain []stayID, size uint32) {
	deaths := make([]Time, len(chain))
	for i, id := range chain {
		deaths[i] = h.stays.At(id).died
		h.end(id, h.stays.At(id).born) // empty, so that it is not in its own way
	}
	h.bodyOf(chain[0]).size = size
	for i, id := range chain {
		s := h.stays.At(id)
		h.scratch = h.overlapping(h.scratch[:0], s.start, h.endOf(id), s.born, deaths[i])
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
