package answers

import (
	"cmp"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/model"
)

// ID stands for one answer. No other in the program has the same; zero is for an
// answer without one.
type ID uint64

// Variant returns an ID for the answer with one change, which must always be the same.
func (id ID) Variant() ID { return id | variantBit }

const variantBit = 1 << 63

var lastID atomic.Uint64

// An Answer is a Result in the form in which many are kept. It never changes.
type Answer struct {
	*Entry
	Summary
}

// An Entry has all of a Result.
type Entry struct {
	Offset uint64
	Frames []model.Frame
	// Shared has the other fields, which are the same for most answers of a source.
	Shared *model.Result
	// span is set only by PutDuring.
	span Span
}

// A Span is the times from one up to, but not including, another.
type Span struct{ From, Until model.Time }

// Contains reports whether t is in s. Zero means the latest time.
func (s Span) Contains(t model.Time) bool {
	t = cmp.Or(t, model.UnknownTime-1)
	return s.From <= t && t < s.Until
}

// A Summary has what a replay asks about every frame of every stack. It lies in the
// table itself, since a visit to the Entry is mostly a wait for memory.
type Summary struct {
	ID     ID
	Flags  model.Flags
	Origin model.Origin
	// Depth counts the frames, up to two.
	Depth uint8
	Role  Role
}

// SummaryOf returns the Summary of a Result that has no ID and no Role.
func SummaryOf(res *model.Result) Summary {
	return Summary{Flags: res.Flags, Origin: res.Origin, Depth: uint8(min(len(res.Frames), 2))}
}

func newSummary(res *model.Result, role Role) Summary {
	s := SummaryOf(res)
	s.ID, s.Role = ID(lastID.Add(1)), role
	return s
}

// Role says what an address means for the frames around it in a recorded chain.
type Role uint8

// Linked, Unlinked and Root are as in an unwind.Link.
const (
	Linked Role = 1 << iota
	Unlinked
	Root
	// NotCalled says that the address was recorded as a return address, and is none.
	NotCalled
	// InterruptEntry says that the next address is the instruction that an interrupt stopped.
	InterruptEntry
)

// New returns an Answer that is in no Table. It keeps res's Frames.
func New(res *model.Result, role Role) Answer {
	return Answer{&Entry{Offset: res.Offset, Frames: res.Frames, Shared: sharedPartOf(res)}, newSummary(res, role)}
}

// Equal reports whether e holds res.
func (e *Entry) Equal(res *model.Result) bool {
	return e.Offset == res.Offset && slices.Equal(e.Frames, res.Frames) && sharesWith(e.Shared, res)
}

func sharedPartOf(res *model.Result) *model.Result {
	shared := *res
	shared.Frames, shared.Offset = nil, 0
	return &shared
}

// sharesWith compares all but the Frames and the Offset.
func sharesWith(a, b *model.Result) bool {
	return a.Reason == b.Reason && a.Flags == b.Flags && a.Origin == b.Origin && a.Module == b.Module && a.Mapping == b.Mapping &&
		a.Region == b.Region && a.Degraded == b.Degraded && slices.Equal(a.Candidates, b.Candidates) &&
		(a.Err == nil && b.Err == nil || reflect.DeepEqual(a.Err, b.Err))
}
