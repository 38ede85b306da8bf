package symbolize

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// maxBatchLoads bounds the files that one batch waits for at a time, and so
// the requests that it has open at a server.
const maxBatchLoads = 16

// Request asks for the name of one file offset.
type Request struct {
	File   FileID
	Offset uint64
	// Return says that Offset is that of a return address; see Query.Return.
	Return bool
	// Virtual says that Offset is a virtual address; see Files.VirtualResolver.
	Virtual bool
}

// LookupAll names a batch, and returns a Result for each Request, in order. It
// goes file by file, loading up to 16 at a time, so each is loaded at most once however
// the requests are ordered.
//
// A bad request or file is a miss. The error is ctx's, and the results are
// returned even then: those that were not reached are Degraded, with [ReasonNoFile]
// and that error. Loading and decoding that were begun go on, for the sake of later calls.
func (f *Files) LookupAll(ctx context.Context, requests []Request) ([]Result, error) {
	results := make([]Result, len(requests))
	var warm, cold []*fileBatch
	for _, b := range f.split(requests) {
		pin, known := b.ref.peek()
		pin.Release()
		if known {
			warm = append(warm, b)
		} else {
			cold = append(cold, b)
		}
	}
	run := func(batches []*fileBatch, limit int) error {
		var g errgroup.Group
		g.SetLimit(limit)
		for _, b := range batches {
			g.Go(func() error { return b.lookup(ctx, results) })
		}
		return g.Wait()
	}
	// What is at hand does not queue behind slow files.
	var both errgroup.Group
	both.Go(func() error { return run(warm, runtime.GOMAXPROCS(0)) })
	both.Go(func() error { return run(cold, maxBatchLoads) })
	return results, both.Wait()
}

// fileBatch is the part of a batch that concerns one file. It shares no memory with the
// caller, whom its decoding may outlast.
type fileBatch struct {
	ref   fileRef
	items []batchItem
	named atomic.Int64 // how many items have their result
}

type batchItem struct {
	index   int // among the requests
	addr    uint64
	virtual bool
	result  Result
}

func (f *Files) split(requests []Request) []*fileBatch {
	var batches []*fileBatch
	var b *fileBatch
	byFile := map[FileID]*fileBatch{}
	for i, r := range requests {
		if b == nil || b.ref.key.FileID != r.File {
			b = byFile[r.File]
		}
		if b == nil {
			b = &fileBatch{ref: f.ref(r.File)}
			byFile[r.File], batches = b, append(batches, b)
		}
		q := Query{Addr: r.Offset, Return: r.Return}
		b.items = append(b.items, batchItem{index: i, addr: q.site(), virtual: r.Virtual})
	}
	return batches
}

func (b *fileBatch) lookup(ctx context.Context, results []Result) error {
	err := b.name(ctx)
	named := int(b.named.Load())
	for i := range b.items {
		item := &b.items[i]
		res := &results[item.index]
		if i < named {
			*res = item.result
			continue
		}
		b.refFor(item).miss(err, item.addr, nil, res)
		res.Degraded = true
	}
	if named == len(b.items) {
		return nil
	}
	return err
}

func (b *fileBatch) refFor(item *batchItem) fileRef {
	ref := b.ref
	ref.virtual = item.virtual
	return ref
}

func (b *fileBatch) name(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	pin, err := b.ref.pin(ctx)
	done := func() {}
	if pin.Entry != nil && pin.Value.index == nil && !pin.Value.used.Load() {
		done, err = b.ref.files.admit(ctx)
	}
	if err != nil {
		pin.Release()
		return err
	}
	return b.ref.files.detach(ctx, func(wanted func() bool) {
		defer done()
		defer pin.Release()
		b.namePinned(context.WithoutCancel(ctx), &pin, wanted)
	})
}

func (b *fileBatch) namePinned(ctx context.Context, pin *filePin, wanted func() bool) {
	unverified := b.ref.unverified(pin)
	var room []Frame // the results share a few allocations
	for i := 0; i < len(b.items) && wanted(); i++ {
		item := &b.items[i]
		if cap(room) < 8 {
			room = make([]Frame, 0, min(8+2*(len(b.items)-i), 256))
		}
		res := &item.result
		_ = b.refFor(item).name(ctx, pin, item.addr, room, res) // ctx never ends
		used := len(res.Frames)
		res.Frames, room = res.Frames[:used:used], room[min(used, cap(room)):cap(room)][:0]
		if used > 0 {
			res.Flags |= unverified
		}
		b.named.Add(1)
		if pin.Entry != nil {
			pin.Charge()
		}
	}
	if pin.Entry != nil {
		pin.Value.used.Store(true)
	}
}
