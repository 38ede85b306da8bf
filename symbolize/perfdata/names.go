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

// name looks up the links of r.stack, and gives them to r.sample.
func (r *Reader) name(ctx context.Context, task symbolize.Task) error {
	n, links := &r.named, r.stack.links
	if len(links) > len(n.slots) {
		n.locations, n.slots = make([]symbolize.Location, 2*len(links)), make([]slot, 2*len(links))
	}
	if n.space != task.Process {
		n.space, n.epoch = task.Process, n.epoch+1
	}
	first := len(n.slots) - len(links)
	for i, l := range links {
		at, s := &n.locations[first+i], &n.slots[first+i]
		if at.Method = l.method; s.link == l.Link && s.epoch == n.epoch {
			continue
		}
		at.Addr, at.Return, s.link, s.epoch = l.Addr, l.Return, l.Link, 0
		if err := r.lookup(ctx, l.Link, s.frames, &at.Result); err != nil {
			return err
		}
		if cap(at.Frames) > cap(s.frames) {
			s.frames = at.Frames
		}
		// JIT code changes without a record, and is asked where a file has no sure name.
		sure := at.Origin == symbolize.OriginNative && len(at.Frames) > 0 && at.Flags == 0
		if sure || !task.HasJIT || l.Mode == perffile.ModeKernel {
			s.epoch = n.epoch
		}
	}
	r.sample.Stack = n.locations[first:]
	return nil
}

func (r *Reader) lookup(ctx context.Context, l perffile.Link, buf []symbolize.Frame, res *symbolize.Result) (err error) {
	q := symbolize.Query{Addr: l.Addr, Time: r.sample.Time, Return: l.Return, Buf: buf}
	if isARM32(r.records.Arch) {
		q.Addr &^= 1 // the kernel leaves the Thumb bit in the return addresses that it records
	}
	switch l.Mode {
	case perffile.ModeKernel:
		*res, err = r.kernel.Lookup(ctx, q)
	case perffile.ModeUser, perffile.ModeUnknown:
		*res, err = r.named.space.Lookup(ctx, q)
	default:
		*res = symbolize.Result{Reason: symbolize.ReasonNoFile, Module: "[guest]", Err: errGuest}
	}
	return err
}
