package perfdata

import (
	"context"
	"errors"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/symbolize"
)

var errGuest = errors.New("the code of a guest or a hypervisor is not named")

// named is the room for a named stack. It is filled from its end, so that each
// depth keeps its place from sample to sample. Most callers are the same as in
// the sample before, and those are not looked up again.
type named struct {
	locations []symbolize.Location
	slots     []slot
	// epoch changes whenever an address may have come to mean something else.
	epoch uint64
	space *symbolize.Process
}

// slot is what is remembered of the location at the same index.
type slot struct {
	link perffile.Link
	// epoch is that in which the location holds; zero if it held only for a moment.
	epoch  uint64
	frames []symbolize.Frame
}

// name looks up the links of r.stack, and gives them to r.sample. The user
// frames get the flags of doubt.
func (r *Reader) name(ctx context.Context, space *symbolize.Process, hasJIT bool, doubt symbolize.Flags) error {
	n, links := &r.named, r.stack.links
	if len(links) > len(n.slots) {
		n.locations, n.slots = make([]symbolize.Location, 2*len(links)), make([]slot, 2*len(links))
	}
	if n.space != space || doubt != 0 {
		n.space, n.epoch = space, n.epoch+1
	}
	first := len(n.slots) - len(links)
	for i, l := range links {
		at, s := &n.locations[first+i], &n.slots[first+i]
		at.Method = l.method
		if s.link == l.Link && s.epoch == n.epoch {
			continue
		}
		at.Addr, at.Return, s.link, s.epoch = l.Addr, l.Return, l.Link, 0
		if err := r.lookup(ctx, l.Link, s.frames, &at.Result); err != nil {
			return err
		}
		if cap(at.Frames) > cap(s.frames) {
			s.frames = at.Frames
		}
		if doubt != 0 && l.Mode == perffile.ModeUser && len(at.Frames) > 0 {
			at.Flags |= doubt
			continue
		}
		// JIT code changes without a record, and is asked where a file has no sure name.
		sure := at.Origin == symbolize.OriginNative && len(at.Frames) > 0 && at.Flags == 0
		if sure || !hasJIT || l.Mode == perffile.ModeKernel {
			s.epoch = n.epoch
		}
	}
	r.sample.Stack = n.locations[first:]
	for i := range links { // this flag belongs to the stack, and so is not remembered
		at := &r.sample.Stack[i]
		at.Flags &^= symbolize.FlagCallerInferred
		if links[i].inferred {
			at.Flags |= symbolize.FlagCallerInferred
		}
	}
	return nil
}

func (r *Reader) lookup(ctx context.Context, l perffile.Link, buf []symbolize.Frame, res *symbolize.Result) (err error) {
	q := symbolize.Query{Addr: l.Addr, Time: r.sample.Time, Return: l.Return, Buf: buf}
	if isARM32(r.records.Arch) {
		q.Addr &^= 1 // the kernel leaves the Thumb bit in the return addresses that it records
	}
	switch l.Mode {
	case perffile.ModeKernel:
		if !r.kernel.described {
			r.describeKernel()
		}
		*res, err = r.kernel.Lookup(ctx, q)
	case perffile.ModeUser, perffile.ModeUnknown:
		*res, err = r.named.space.Lookup(ctx, q)
	default:
		*res = symbolize.Result{Reason: symbolize.ReasonNoFile, Module: "[guest]", Err: errGuest}
	}
	if r.records.Files != nil && err == nil {
		r.nameEmbedded(q, res)
	}
	return err
}
