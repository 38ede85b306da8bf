package process

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/jit"
	"github.com/symreplay/symreplay/internal/model"
)

// addressSpace is a process's memory at one moment.
type addressSpace struct {
	ranges  *rangeTree
	program *program // nil for a moment that was forgotten
	// executable is the first mapping of a file, which is the program's own.
	executable *region
	// cLibraryMade is when libc was mapped. The loader does that before it runs any of the
	// program, so whatever came earlier is no work of dlopen.
	cLibraryMade model.Time
	// incomplete says that mappings may have gone unreported.
	incomplete bool
}

// regionAt returns what is mapped at addr, or nil.
func (s addressSpace) regionAt(addr uint64) *region {
	if r := s.ranges.find(addr); r != nil {
		return r.region
	}
	return nil
}

func (s addressSpace) hasRangeIn(start, end uint64) bool {
	for range s.ranges.overlapping(start, end) {
		return true
	}
	return false
}

func (s addressSpace) hasFileIn(start, end uint64) bool {
	for part := range s.ranges.overlapping(start, end) {
		if part.region != nil && part.region.file != nil {
			return true
		}
	}
	return false
}

// files yields each region that maps a file, once for each part of it that is left.
func (s addressSpace) files() iter.Seq[*region] {
	return func(yield func(*region) bool) {
		for part := range s.ranges.overlapping(0, math.MaxUint64) {
			if r := part.region; r != nil && r.file != nil && !r.copied && !yield(r) {
				return
			}
		}
	}
}

// jits returns the JIT maps to ask, best first.
func (s *addressSpace) jits() jit.Sources {
	if s.program != nil {
		if set := s.program.jits.Load(); set != nil {
			return *set
		}
	}
	return nil
}

// sameAs reports whether two spaces have the same mappings and JIT maps.
func (s *addressSpace) sameAs(o *addressSpace) bool {
	return s.ranges == o.ranges && s.incomplete == o.incomplete && s.program != nil && o.program != nil && s.program.jits.Load() == o.program.jits.Load()
}

// program is what lasts from one exec to the next.
type program struct {
	jits atomic.Pointer[jit.Sources]
}

// change is one event. It is applied again whenever an earlier one arrives late.
type change struct {
	time  model.Time
	apply func(addressSpace) addressSpace
}

// with returns the space in which r is mapped.
func (s addressSpace) with(r *region) addressSpace {
	start, end := r.Start, r.End
	if r.mayHoldCopy() {
		r = cmp.Or(s.copiedCode(r), r)
	}
	s.ranges = s.ranges.with(start, end, r)
	if r.file == nil {
		return s
	}
	s.executable = cmp.Or(s.executable, r)
	if s.cLibraryMade == 0 && isCLibrary(r) {
		s.cLibraryMade = r.made
	}
	return s.withCopyBelow(r)
}

// version is a change and the state that it led to.
type version struct {
	change
	space addressSpace
}

// spaceHistory is every state of a process. A published one never changes;
// its successor may append to the same array, beyond this one's length.
type spaceHistory struct {
	first     addressSpace // the state before the versions
	forgotten model.Time   // moments before this are no longer known
	versions  []version    // by time, then by arrival
}

// upTo returns how many versions are in force at t.
func (h *spaceHistory) upTo(t model.Time) int {
	lo, hi := 0, len(h.versions)
	if hi == 0 || h.versions[hi-1].time <= t {
		return hi
	}
	for lo < hi {
		if mid := int(uint(lo+hi) / 2); h.versions[mid].time <= t {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

// after returns the state after the first n versions.
func (h *spaceHistory) after(n int) *addressSpace {
	if n == 0 {
		return &h.first
	}
	return &h.versions[n-1].space
}

// forgottenSpace is the state at a moment that was forgotten.
var forgottenSpace addressSpace

// stateAt returns a state that must not be changed.
func (h *spaceHistory) stateAt(t model.Time) *addressSpace {
	switch {
	case t == 0:
		return h.after(len(h.versions))
	case t < h.forgotten:
		return &forgottenSpace
	}
	return h.after(h.upTo(t))
}

// changedHands reports whether another file than r's was ever mapped at addr.
func (h *spaceHistory) changedHands(addr uint64, r *region) bool {
	for n := range len(h.versions) {
		if old := h.after(n).regionAt(addr); old != nil && (old.File != r.File || old.offset(addr) != r.offset(addr)) {
			return true
		}
	}
	return false
}

// with returns the history that includes c. The changes that are later than c
// are applied again on top of it.
func (h spaceHistory) with(c change) *spaceHistory {
	n := h.upTo(c.time)
	later := h.versions[n:]
	if len(later) > 0 {
		h.versions = append(make([]version, 0, len(h.versions)+1), h.versions[:n]...)
	}
	if c.time <= h.forgotten {
		h.first = c.apply(h.first)
	} else {
		h.push(c)
	}
	for i := range later {
		h.push(later[i].change)
	}
	return &h
}

func (h *spaceHistory) push(c change) {
	h.versions = append(h.versions, version{c, c.apply(*h.after(len(h.versions)))})
}

// since returns the history without the states that ended by t.
func (h spaceHistory) since(t model.Time) *spaceHistory {
	if n := h.upTo(t); n > 0 {
		h.first, h.versions = *h.after(n), slices.Clone(h.versions[n:])
	}
	h.forgotten = max(h.forgotten, t)
	return &h
}
