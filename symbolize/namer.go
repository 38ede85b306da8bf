package symbolize

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/symreplay/symreplay/internal/identity"
	"github.com/symreplay/symreplay/unwind"
)

// LocationID stands for what an address was named. Two Locations with the same one
// have equal Results, but for Mapping and Frame.Start, which say where a process had
// the code. So work that depends on the names alone can be kept under it. Equal
// Results may have several IDs, and zero stands for none.
type LocationID = identity.ID

// A Namer names each distinct address once, for a reader of recordings or a profiler.
// A file's code is named once for all the processes that map it, wherever they do. It
// keeps about a quarter of a million answers, and does not notice a file that turns up
// later for a mapping that it has seen.
//
// The zero Namer is ready, and is safe for concurrent use. It serves one Kernel, and the
// Processes of one Files.
type Namer struct {
	answers identity.Table[answer]

	mu     sync.Mutex
	images map[image]*imageSpace
	spaces uint64 // numbered so far
}

// answer is what a Namer keeps of an address.
type answer struct {
	// bias is the address less the file offset, in the process that Frames are for.
	bias uint64
	// forged says that the address was recorded as a return address, and is none.
	forged bool
	Result
}

// Name fills each Result of a stack as p.Lookup does for its Addr and Return at t, and
// sets the ids, of which there must be as many. The Frames must not be changed. They
// are shared, or else appended to *room.
func (n *Namer) Name(ctx context.Context, p *Process, t Time, stack []Location, ids []LocationID, room *[]Frame) error {
	return n.name(&stackJob{ctx: ctx, process: p, time: t, room: room}, stack, ids)
}

// NameChain is Name for a chain that was recorded by following frame pointers. It first
// does what p.RepairChain does without registers, but once for each address.
func (n *Namer) NameChain(ctx context.Context, p *Process, t Time, stack []Location, ids []LocationID, room *[]Frame) error {
	return n.name(&stackJob{ctx: ctx, process: p, time: t, room: room, repair: true}, stack, ids)
}

// stackJob holds the arguments of one call of Name.
type stackJob struct {
	ctx     context.Context
	process *Process
	time    Time
	room    *[]Frame
	repair  bool
}

func (n *Namer) name(job *stackJob, stack []Location, ids []LocationID) (err error) {
	const atOnce = 16
	var keys [atOnce]identity.Key
	var regions [atOnce]*region
	var entries [atOnce]*identity.Entry[answer]
	space, around := job.process.at(job.time), &rangeTree{}
	hasJIT := len(space.jits()) > 0
	for ; len(stack) > 0; stack, ids = stack[min(len(stack), atOnce):], ids[min(len(stack), atOnce):] {
		part := stack[:min(len(stack), atOnce)]
		for i := range part {
			at := &part[i]
			keys[i], regions[i] = identity.Key{}, nil
			if at.site() < around.start || at.Addr >= around.end {
				around = cmp.Or(space.ranges.find(at.site()), &noRange)
			}
			if r := around.region; r != nil && r.file != nil && at.Addr < around.end {
				regions[i] = r
				keys[i], err = n.keyOf(job, r, at)
			}
			if err != nil {
				return err
			}
		}
		n.answers.GetAll(keys[:len(part)], entries[:])
		for i := range part {
			at, r, e := &part[i], regions[i], entries[i]
			if r != nil && e == nil {
				e, err = n.ask(job, r, keys[i], at)
			}
			switch {
			case err != nil:
			case e == nil:
				ids[i], err = n.nameOutside(job, at)
			case hasJIT && !e.Value.sure():
				at.Return = at.Return && !e.Value.forged
				ids[i], err = n.nameChanging(job, job.process, at)
			default:
				ids[i] = e.ID
				e.Value.placeAt(at, r, job.room)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

var noRange rangeTree

func (l *Location) site() uint64 { return l.query(0).site() }

func (l *Location) query(t Time) *Query { return &Query{Addr: l.Addr, Time: t, Return: l.Return} }

// placeAt gives at the answer, as it is for a process that maps the file as r.
func (a *answer) placeAt(at *Location, r *region, room *[]Frame) {
	at.Result = a.Result
	at.Mapping, at.Return = &r.Mapping, at.Return && !a.forged
	bias := r.Start - r.Offset
	if last := len(a.Frames) - 1; bias != a.bias && last >= 0 && a.Frames[last].Start != 0 {
		*room = append(*room, a.Frames...)
		at.Frames = slices.Clip((*room)[len(*room)-len(a.Frames):])
		at.Frames[last].Start += bias - a.bias
	}
}

// ask has a mapped file name an address. It returns nil for an answer that may not be kept.
func (n *Namer) ask(job *stackJob, r *region, key identity.Key, at *Location) (*identity.Entry[answer], error) {
	if e := n.answers.Get(key); e != nil { // the stack has the address twice
		return e, nil
	}
	q := *at.query(0)
	forged, err := job.isForged(at)
	if err != nil {
		return nil, err
	}
	q.Return = q.Return && !forged
	a := answer{bias: r.Start - r.Offset, forged: forged}
	err = addressSpace{}.lookupFile(job.ctx, r, Query{Addr: q.site(), Buf: spare(job.room)}, &a.Result)
	if err != nil || a.Degraded {
		return nil, err
	}
	return n.keep(key, &a), nil
}

// isForged reports whether a repair clears at.Return.
func (job *stackJob) isForged(at *Location) (bool, error) {
	space := job.process.at(job.time)
	if !job.repair || !at.Return || !space.hasFileAt(at.Addr) && !space.hasFileAt(at.Addr-1) {
		return false, nil
	}
	chain, err := job.process.RepairChain(job.ctx, job.time, nil, []unwind.Frame{{Addr: at.Addr}, {Addr: at.Addr, Return: true}})
	return !chain[1].Return, err
}

// nameOutside is for an address that no file's kept answer serves.
func (n *Namer) nameOutside(job *stackJob, at *Location) (LocationID, error) {
	forged, err := job.isForged(at)
	if err != nil {
		return 0, err
	}
	at.Return = at.Return && !forged
	return n.nameChanging(job, job.process, at)
}

// keep takes a's frames out of the room that they were given in.
func (n *Namer) keep(key identity.Key, a *answer) *identity.Entry[answer] {
	a.Frames = slices.Clip(append([]Frame(nil), a.Frames...))
	return n.answers.Put(key, *a)
}

// spare returns the unused part of room, for a lookup whose frames are then copied.
func spare(room *[]Frame) []Frame {
	const usualDepth = 16
	*room = slices.Grow(*room, usualDepth)
	return (*room)[len(*room):]
}

// sure reports whether a file's answer stands whatever a JIT map says.
func (r *Result) sure() bool { return len(r.Frames) > 0 && r.Flags&^FlagAmbiguous == 0 }
