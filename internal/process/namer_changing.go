package process

import (
	"hash/maphash"
	"slices"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/internal/store"
	"github.com/symreplay/symreplay/unwind"
)

// nameChanging is for an address whose code may change without an event, as a JIT's
// does. It is looked up each time, and keeps its ID for as long as the answer stays the same.
func (n *Namer) nameChanging(job *stackJob, r model.Resolver, at *sample.Site) error {
	buf := frameBuffers.Get().(*[16]model.Frame)
	defer frameBuffers.Put(buf)
	q := sample.QueryOf(at, job.time)
	q.Buf = buf[:]
	res, err := r.Lookup(job.ctx, q)
	if err != nil {
		return err
	}
	if at.Method == unwind.MethodCallTarget {
		TrimToFunction(&res)
	}
	sample.SetMapping(at, res.Mapping)
	res.Mapping = nil
	a, key := sample.AnswerOf(at), changingKey(job.kindOf(at), sample.SiteAddr(at), &res)
	if n.changing.Find(key, a) && a.Equal(&res) { // The verdict on the address holds for as long as its answer does.
		return nil
	}
	role, err := job.roleOfChanging(at)
	if err != nil {
		return err
	}
	role |= roleInKernel(&res)
	*a = n.changing.Add(key, &res, role)
	if !a.Equal(&res) { // Another answer has the key.
		res.Frames = slices.Clone(res.Frames)
		*a = answers.New(&res, role)
	}
	return nil
}

var changingSeed = maphash.MakeSeed()

// changingKey hashes an address with what mostly tells two answers for it apart.
func changingKey(kind store.AnswerKind, addr uint64, res *model.Result) uint64 {
	const odd = 0x9e3779b97f4a7c15
	key := (maphash.String(changingSeed, res.Module)+addr)*odd + uint64(kind)<<32 + uint64(res.Flags)
	if len(res.Frames) == 0 {
		return key*odd + maphash.String(changingSeed, string(res.Reason))
	}
	f := &res.Frames[0]
	return (key*odd+f.Start+uint64(f.Line)<<40)*odd + maphash.String(changingSeed, f.Symbol)
}

// roleOfChanging gives no role where the repair must look at the address itself.
func (job *stackJob) roleOfChanging(at *sample.Site) (answers.Role, error) {
	if !at.Return { // A sampled address may be in the prologue of other code of that name.
		return 0, nil
	}
	role, err := job.roleOf(at)
	if role&answers.NotCalled != 0 { // It was named as a return address.
		role = 0
	}
	return role, err
}
