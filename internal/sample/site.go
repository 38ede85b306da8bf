package sample

import (
	"slices"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/unwind"
)

// LocationID stands for what an address was named. Two Locations with the same one
// have equal Results, but for Mapping and Frame.Start, which say where a process had
// the code. So work that depends on the names alone can be kept under it. Equal
// Results may have several IDs, and zero stands for none.
type LocationID uint64

// A Site is a Location in six words, which refers to an answer that a [Namer] has found.
// It is what goroutines hand each other, since whole Locations would cost more than
// naming them does. [Sample.SetStack] expands it.
type Site struct {
	// Addr, Return and Method are as in a Location.
	Addr   uint64
	Return bool
	Method unwind.Method

	// inFile says that the answer's Frame.Start is an offset in the mapping's file.
	inFile bool

	// Flags are added to those of the answer.
	Flags model.Flags

	answer  answers.Answer // zero until it is named
	mapping *model.Mapping
}

// SiteOf returns a Site for an address that was named by other means, with a new
// LocationID. It keeps at's Frames.
func SiteOf(at *Location) Site {
	return Site{Addr: at.Addr, Return: at.Return, Method: at.Method, answer: answers.New(&at.Result, 0), mapping: at.Mapping}
}

// SiteOfFrame returns the Site of a frame, which is not yet named.
func SiteOfFrame(f unwind.Frame) (s Site) {
	SetFrame(&s, f)
	return s
}

// SetFrame is SiteOfFrame in place, which takes a third of the time.
func SetFrame(s *Site, f unwind.Frame) {
	*s = Site{}
	s.Addr, s.Return, s.Method = f.Addr, f.Return, f.Method
	if f.Inferred {
		s.Flags = model.FlagCallerInferred
	}
}

// AnswerOf returns the place of a Site's answer. Whoever sets it then calls SetMapping or SetFile.
func AnswerOf(s *Site) *answers.Answer { return &s.answer }

// SetMapping gives the mapping that held a Site's address, or nil.
func SetMapping(s *Site, mapping *model.Mapping) { s.mapping, s.inFile = mapping, false }

// SetFile is SetMapping for an answer about an offset in the mapping's file.
func SetFile(s *Site, mapping *model.Mapping) {
	s.mapping, s.inFile = mapping, true
	if s.answer.Role&answers.NotCalled != 0 {
		s.Return = false
	}
}

// IsNamed reports whether a Site has its answer.
func IsNamed(s *Site) bool { return s.answer.Entry != nil }

// HasRole reports whether a named Site has a role in its chain.
func HasRole(s *Site, role answers.Role) bool { return s.answer.Role&role != 0 }

// QueryOf returns the query that names a Site at t.
func QueryOf(s *Site, t model.Time) model.Query {
	return model.Query{Addr: s.Addr, Time: t, Return: s.Return}
}

// SiteAddr returns an address within the instruction.
func SiteAddr(s *Site) uint64 {
	if s.Return && s.Addr > 0 {
		return s.Addr - 1
	}
	return s.Addr
}

// Expand sets at. Its Frames must not be changed: they are shared, or else written
// over *buf, which grows if need be.
func Expand(s *Site, at *Location, buf *[]model.Frame) {
	at.Addr, at.Return, at.Method = s.Addr, s.Return, s.Method
	e := s.answer.Entry
	if e == nil {
		at.Result = model.Result{Reason: model.ReasonUnmapped, Flags: s.Flags}
		return
	}
	at.Result = *e.Shared
	at.Frames, at.Offset, at.Mapping, at.Flags = e.Frames, e.Offset, s.mapping, at.Flags|s.Flags
	if last := len(e.Frames) - 1; s.inFile && last >= 0 && e.Frames[last].Start != 0 {
		*buf = append((*buf)[:0], e.Frames...)
		at.Frames = slices.Clip(*buf)
		at.Frames[last].Start += s.mapping.Start - s.mapping.Offset
	}
}

// same is == for a Site that is named, and is inlined.
func (s *Site) same(o *Site) bool {
	return s.answer.Entry == o.answer.Entry && s.Addr == o.Addr && s.mapping == o.mapping &&
		s.Return == o.Return && s.Method == o.Method && s.Flags == o.Flags && s.answer.Entry != nil
}

// A Brief is a Site as a [Stack] shows it: the small fields of its Location.
type Brief Site

// ID returns the Location's ID.
func (b *Brief) ID() answers.ID {
	switch {
	case b.Flags == 0:
		return b.answer.ID
	case b.Flags == model.FlagCallerInferred && b.answer.ID != 0:
		return b.answer.ID.Variant()
	}
	return 0
}

// AllFlags returns the Location's Flags.
func (b *Brief) AllFlags() model.Flags { return b.Flags | b.answer.Flags }

// Named reports whether the Location has Frames.
func (b *Brief) Named() bool { return b.answer.Depth > 0 }

// HasInlined reports whether the Location has several Frames.
func (b *Brief) HasInlined() bool { return b.answer.Depth > 1 }

// Origin returns the Location's Origin.
func (b *Brief) Origin() model.Origin { return b.answer.Origin }

// Mapping returns the Location's Mapping.
func (b *Brief) Mapping() *model.Mapping { return b.mapping }
