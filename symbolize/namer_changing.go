package symbolize

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/symreplay/symreplay/internal/identity"
)

// NameKernel is Name for addresses of the kernel.
func (n *Namer) NameKernel(ctx context.Context, k *Kernel, t Time, stack []Site) (err error) {
	job := &stackJob{ctx: ctx, time: t}
	for i := 0; i < len(stack) && err == nil; i++ {
		err = n.nameInKernel(job, k, &stack[i])
	}
	return err
}

func (n *Namer) nameInKernel(job *stackJob, k *Kernel, at *Site) error {
	if job.time != 0 && uint64(job.time) < k.changed.Load() {
		return n.nameChanging(job, k, at)
	}
	key := identity.Key{Space: kernelSpaces + k.changes.Load(), Addr: at.inside()}
	at.entry, at.mapping = n.answers.Get(key), nil
	if at.entry != nil {
		return nil
	}
	res, err := k.Lookup(job.ctx, at.query(job.time))
	if err != nil || res.Degraded {
		return n.nameChanging(job, k, at)
	}
	part := commonPartOf(&res)
	part.result.Mapping = res.Mapping
	at.entry = n.keep(key, res.Frames, 0, &part)
	return nil
}

var moduleSeed = maphash.MakeSeed()

// nameChanging is for an address whose code may change without an event, as a JIT's
// does. It keeps its ID for as long as the answer stays the same.
func (n *Namer) nameChanging(job *stackJob, r Resolver, at *Site) error {
	room := frameRooms.Get().(*[16]Frame)
	defer frameRooms.Put(room)
	q := at.query(job.time)
	q.Buf = room[:]
	res, err := r.Lookup(job.ctx, q)
	if err != nil {
		return err
	}
	key, part := identity.Key{Space: changingSpaces | maphash.String(moduleSeed, res.Module), Addr: at.inside()}, commonPartOf(&res)
	e := n.answers.Get(key)
	if e == nil || !slices.Equal(e.Value.frames, res.Frames) || !e.Value.equal(&part) {
		e = n.keep(key, res.Frames, 0, &part)
	}
	at.entry, at.mapping = e, res.Mapping
	return nil
}
