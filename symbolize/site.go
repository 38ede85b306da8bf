package symbolize

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/symreplay/symreplay/internal/identity"
	"github.com/symreplay/symreplay/unwind"
)

// LocationID stands for what an address was named. Two Locations with the same one
// have equal Results, but for Mapping and Frame.Start, which say where a process had
// the code. So work that depends on the names alone can be kept under it. Equal
// Results may have several IDs, and zero stands for none.
type LocationID uint64

// A Site is a Location in four words, which refers to an answer that a [Namer] keeps.
// It is what goroutines hand each other, since whole Locations would cost more than
// naming them does. [Sample.SetStack] expands it.
type Site struct {
	// Addr, Return and Method are as in a Location.
	Addr   uint64
	Return bool
	Method unwind.Method
	// Flags are added to those of the answer.
	Flags Flags

	entry   *identity.Entry[answer] // nil until it is named
	mapping *Mapping
}

// answer is a Result in the form in which many are kept. With its key and ID it fills
// one cache line.
type answer struct {
	frames []Frame
	// bias is the address less the file offset, in the process that frames are for.
	bias uint64
	*commonPart
}

// commonPart is what most answers of one module share.
type commonPart struct {
	// result has no Frames, and a Mapping only in the kernel.
	result Result
	// inFile says that the key's address is the Offset.
	inFile bool
	// forged says that the address was recorded as a return address, and is none.
	forged bool
}

func (c *commonPart) equal(o *commonPart) bool {
	a, b := &c.result, &o.result
	return c.inFile == o.inFile && c.forged == o.forged && a.Reason == b.Reason && a.Flags == b.Flags && a.Origin == b.Origin &&
		a.Mapping == b.Mapping && a.Module == b.Module && a.Offset == b.Offset && a.Region == b.Region && a.Degraded == b.Degraded &&
		slices.Equal(a.Candidates, b.Candidates) && reflect.DeepEqual(a.Err, b.Err)
}

func commonPartOf(res *Result) commonPart {
	c := commonPart{result: *res}
	c.result.Frames, c.result.Mapping = nil, nil
	return c
}

// SiteOf returns a Site for an address that was named by other means, with a new
// LocationID. It keeps at's Frames.
func SiteOf(at *Location) Site {
	entry := identity.NewEntry(identity.Key{}, answer{frames: at.Frames, commonPart: new(commonPartOf(&at.Result))})
	return Site{Addr: at.Addr, Return: at.Return, Method: at.Method, entry: entry, mapping: at.Mapping}
}

// Expand sets at. Its Frames must not be changed: they are shared, or else written
// over *room, which grows if need be.
func (s *Site) Expand(at *Location, room *[]Frame) {
	at.Addr, at.Return, at.Method = s.Addr, s.Return, s.Method
	if s.entry == nil {
		at.Result = Result{Reason: ReasonUnmapped, Flags: s.Flags}
		return
	}
	a := &s.entry.Value
	at.Result = a.result
	at.Frames, at.Mapping, at.Flags = a.frames, cmp.Or(s.mapping, at.Mapping), at.Flags|s.Flags
	if !a.inFile {
		return
	}
	at.Offset = s.entry.Key.Addr
	if a.forged { // so it was not stepped back
		at.Offset++
	}
	bias := s.mapping.Start - s.mapping.Offset
	if last := len(a.frames) - 1; bias != a.bias && last >= 0 && a.frames[last].Start != 0 {
		*room = append((*room)[:0], a.frames...)
		at.Frames = slices.Clip(*room)
		at.Frames[last].Start += bias - a.bias
	}
}

func (s *Site) id() LocationID {
	switch {
	case s.entry == nil || s.Flags&^FlagCallerInferred != 0:
		return 0
	case s.Flags != 0:
		return LocationID(s.entry.ID.Variant())
	}
	return LocationID(s.entry.ID)
}

// same is == for a Site that is named, and is inlined.
func (s *Site) same(o *Site) bool {
	return s.entry == o.entry && s.Addr == o.Addr && s.mapping == o.mapping &&
		s.Return == o.Return && s.Method == o.Method && s.Flags == o.Flags && s.entry != nil
}

func (s *Site) query(t Time) Query { return Query{Addr: s.Addr, Time: t, Return: s.Return} }

// inside returns an address within the instruction.
func (s *Site) inside() uint64 {
	q := s.query(0)
	return q.site()
}

// expansion is the room of a Sample's Stack. A stack lies at its end, so that the outer
// frames, which the next sample mostly shares, stay where they are.
type expansion struct {
	owner     *Sample // a copy of it gets its own
	sites     []Site
	locations []Location
	ids       []LocationID
	frames    [][]Frame
	first     int // of the stack
}

// SetStack sets Stack to the Locations of sites. It reuses the room of its last call
// on s, and allocates only for a stack that is deeper than those before.
func (s *Sample) SetStack(sites []Site) {
	if s.expansion == nil || s.expansion.owner != s || len(sites) > len(s.expansion.sites) {
		n := 2*len(sites) + 16
		s.expansion = &expansion{s, make([]Site, n), make([]Location, n), make([]LocationID, n), make([][]Frame, n), 0}
	}
	x := s.expansion
	x.first = len(x.sites) - len(sites)
	for i := range sites {
		if site, to := &sites[i], x.first+i; !site.same(&x.sites[to]) {
			site.Expand(&x.locations[to], &x.frames[to])
			x.sites[to], x.ids[to] = *site, site.id()
		}
	}
	s.Stack = x.locations[x.first:]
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
