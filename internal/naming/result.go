package naming

import "sync"

// Frame is one function at an address. Its fields are documented on elfsym.Frame.
type Frame struct {
	Function, Symbol string
	File             string
	Line, Column     int
	StartLine        int
	Start            uint64
	Inlined          bool
}

// Reason says why an address has no name. The values are symbolize.Reason's.
type Reason string

// The reasons that a lookup gives.
const (
	ReasonUnmapped Reason = "unmapped"
	ReasonStripped Reason = "stripped"
	ReasonGap      Reason = "gap"
	ReasonBadFile  Reason = "bad-file"
)

// Result is what is known of an address. Its fields are documented on elfsym.Result.
type Result struct {
	Frames       []Frame
	SizeInferred bool
	Candidates   []string // not empty if the name is ambiguous
	Reason       Reason
	Region       string
	Err          error
}

// A Namer names the virtual addresses of one binary, writing the frames over buf.
type Namer interface {
	Lookup(addr uint64, buf []Frame) Result
}

var scratch = sync.Pool{New: func() any { return new([]Frame) }}

// LookupInto is Lookup for a public package's own type of frame. It writes the frames
// over buf, and leaves the Result without any.
func LookupInto[F any](n Namer, addr uint64, buf []F, convert func(*Frame) F) ([]F, Result) {
	room := scratch.Get().(*[]Frame)
	res := n.Lookup(addr, *room)
	buf = buf[:0]
	for i := range res.Frames {
		buf = append(buf, convert(&res.Frames[i]))
	}
	*room, res.Frames = res.Frames, nil
	scratch.Put(room)
	return buf, res
}
