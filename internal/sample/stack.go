package sample

import (
	"slices"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/model"
)

// expansion holds the buffers behind a Sample's Stack. A stack lies at its end, so that the outer
// frames, which the next sample mostly shares, stay where they are.
type expansion struct {
	owner *Sample // a copy of it gets its own
	// deferred is the stack's Sites if it has not been expanded, and else nil.
	deferred []Site
	first    int  // of the stack
	plain    bool // see Stack.Plain

	sites     []Site // that the locations stand for
	locations []Location
	ids       []LocationID
	frames    [][]model.Frame
}

// SetStack sets Stack to the Locations of sites. It reuses the buffers of its last call
// on s, and allocates only for a stack that is deeper than those before.
func (s *Sample) SetStack(sites []Site) {
	DeferStack(s, sites)
	ExpandStack(s)
}

// DeferStack is SetStack for a caller who reads the stack through a [Stack], and so needs
// few of its Locations. s.Stack is nil until ExpandStack. sites must not change meanwhile.
func DeferStack(s *Sample, sites []Site) {
	if s.expansion == nil || s.expansion.owner != s || len(sites) > len(s.expansion.sites) {
		n := 2*len(sites) + 16
		s.expansion = &expansion{owner: s, sites: make([]Site, n), locations: make([]Location, n), ids: make([]LocationID, n), frames: make([][]model.Frame, n)}
	}
	x := s.expansion
	x.first, x.plain = len(x.sites)-len(sites), arePlain(sites)
	s.Stack, x.deferred = nil, sites
}

func arePlain(sites []Site) bool {
	for i := range sites {
		if at := &sites[i]; at.Flags|at.answer.Flags != 0 || at.answer.Depth == 0 || at.answer.Origin >= model.OriginJIT {
			return false
		}
	}
	return true
}

// ExpandStack sets s.Stack, if DeferStack has left it out.
func ExpandStack(s *Sample) {
	x := s.expansion
	if x == nil || s.Stack != nil {
		return
	}
	for i := range x.deferred {
		x.expand(x.deferred, i)
	}
	s.Stack, x.deferred = x.locations[len(x.locations)-len(x.deferred):], nil
}

func (x *expansion) expand(sites []Site, i int) *Location {
	site, to := &sites[i], x.first+i
	if !site.same(&x.sites[to]) {
		Expand(site, &x.locations[to], &x.frames[to])
		x.sites[to], x.ids[to] = *site, LocationID((*Brief)(site).ID())
	}
	return &x.locations[to]
}

// IDs returns the LocationID of each of Stack, or nil unless Stack is the slice that
// SetStack made. So a copy of a stack may be changed freely.
func (s *Sample) IDs() []LocationID {
	x := s.expansion
	if x == nil || len(s.Stack) == 0 || len(s.Stack) != len(x.locations)-x.first || &s.Stack[0] != &x.locations[x.first] {
		return nil
	}
	return x.ids[x.first:]
}

// A Stack reads a Sample's stack, for whatever keeps its work on an address under the ID.
// A Location is expanded only on request. The zero Stack is ready for Read.
type Stack struct {
	// Plain says that all its addresses have IDs, and names without flags, and that none is of generated code.
	Plain bool

	// sites serve as Briefs. Either expansion expands them, or locations has the stack.
	sites     []Site
	expansion *expansion
	locations []Location
	buffer    []Site
}

// Read makes st the stack of s, for as long as s stays as it is.
func (st *Stack) Read(s *Sample) {
	x := s.expansion
	st.expansion, st.locations = nil, s.Stack
	switch {
	case x != nil && s.Stack == nil:
		st.sites, st.expansion, st.Plain = x.deferred, x, x.plain
	case s.IDs() != nil:
		st.sites, st.Plain = x.sites[x.first:], x.plain
	default:
		st.buffer = slices.Grow(st.buffer[:0], len(s.Stack))[:len(s.Stack)]
		st.sites, st.Plain = st.buffer, false
		for i := range s.Stack {
			at, to := &s.Stack[i], &st.sites[i]
			to.Addr, to.Return, to.Method, to.mapping = at.Addr, at.Return, at.Method, at.Mapping
			to.answer.Summary = answers.SummaryOf(&at.Result)
		}
	}
}

// Len returns the number of addresses.
func (st *Stack) Len() int { return len(st.sites) }

// Brief returns the small fields of one Location. They must not be changed.
func (st *Stack) Brief(i int) *Brief { return (*Brief)(&st.sites[i]) }

// At returns one Location.
func (st *Stack) At(i int) *Location {
	if st.expansion != nil {
		return st.expansion.expand(st.sites, i)
	}
	return &st.locations[i]
}

// Module returns the Module of one Location, without expanding it.
func (st *Stack) Module(i int) string {
	if st.expansion == nil {
		return st.locations[i].Module
	}
	if e := st.sites[i].answer.Entry; e != nil {
		return e.Shared.Module
	}
	return ""
}
