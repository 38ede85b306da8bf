package symbolize

import (
	"context"
	"hash/maphash"
	"reflect"
	"slices"

	"github.com/symreplay/symreplay/internal/identity"
)

// NameKernel is Name for addresses of the kernel.
func (n *Namer) NameKernel(ctx context.Context, k *Kernel, t Time, stack []Location, ids []LocationID, room *[]Frame) (err error) {
	job := &stackJob{ctx: ctx, time: t, room: room}
	for i := 0; i < len(stack) && err == nil; i++ {
		ids[i], err = n.nameInKernel(job, k, &stack[i])
	}
	return err
}

func (n *Namer) nameInKernel(job *stackJob, k *Kernel, at *Location) (LocationID, error) {
	if job.time != 0 && uint64(job.time) < k.changed.Load() {
		return n.nameChanging(job, k, at)
	}
	key := identity.Key{Space: kernelSpaces + k.changes.Load(), Addr: at.site()}
	if e := n.answers.Get(key); e != nil {
		at.Result = e.Value.Result
		return e.ID, nil
	}
	res, err := job.lookup(k, at)
	if err != nil {
		return 0, err
	}
	if res.Degraded {
		return n.nameChanging(job, k, at)
	}
	e := n.keep(key, &answer{Result: res})
	at.Result = e.Value.Result
	return e.ID, nil
}

func (job *stackJob) lookup(r Resolver, at *Location) (Result, error) {
	return r.Lookup(job.ctx, Query{Addr: at.Addr, Time: job.time, Return: at.Return, Buf: spare(job.room)})
}

var moduleSeed = maphash.MakeSeed()

// nameChanging is for an address whose code may change without an event, as a JIT's
// does. It keeps its ID for as long as the answer stays the same.
func (n *Namer) nameChanging(job *stackJob, r Resolver, at *Location) (LocationID, error) {
	res, err := job.lookup(r, at)
	if err != nil {
		return 0, err
	}
	key := identity.Key{Space: changingSpaces | maphash.String(moduleSeed, res.Module), Addr: at.site()}
	e := n.answers.Get(key)
	if e == nil || !e.Value.equal(&res) {
		e = n.keep(key, &answer{Result: res})
	}
	at.Result = e.Value.Result
	at.Mapping = res.Mapping
	return e.ID, nil
}

// equal compares all but the Mappings.
func (r *Result) equal(o *Result) bool {
	return slices.Equal(r.Frames, o.Frames) && r.Reason == o.Reason && r.Flags == o.Flags && r.Origin == o.Origin &&
		r.Module == o.Module && r.Offset == o.Offset && r.Region == o.Region && r.Degraded == o.Degraded &&
		slices.Equal(r.Candidates, o.Candidates) && reflect.DeepEqual(r.Err, o.Err)
}
