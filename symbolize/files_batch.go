package symbolize

import (
	"context"
	"runtime"
	"sync"
	"time"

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
}

// LookupAll names a batch, and returns a Result for each Request, in order. It
// goes file by file, loading up to 16 at a time, so each is loaded at most once however
// the requests are ordered.
//
// A bad request or file is a miss. The error is ctx's, and the results are
// returned even then: those that were not reached have [ReasonNoFile] and that
// error. Loads that were begun go on, for the sake of later calls.
func (f *Files) LookupAll(ctx context.Context, requests []Request) ([]Result, error) {
	results := make([]Result, len(requests))
	var warm, cold []*fileBatch
	for _, b := range f.split(requests) {
		pin, known := b.ref.tryPin()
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
			g.Go(func() error { return b.lookup(ctx, requests, results) })
		}
		return g.Wait()
	}
	// What is at hand does not queue behind slow files.
	var both errgroup.Group
	both.Go(func() error { return run(warm, runtime.GOMAXPROCS(0)) })
	both.Go(func() error { return run(cold, maxBatchLoads) })
	return results, both.Wait()
}

// fileBatch is the part of a batch that concerns one file.
type fileBatch struct {
	ref     *fileRef
	indexes []int
}

func (f *Files) split(requests []Request) []*fileBatch {
	var batches []*fileBatch
	var b *fileBatch
	byFile := map[FileID]*fileBatch{}
	for i := range requests {
		if id := requests[i].File; b == nil || b.ref.id != id {
			if b = byFile[id]; b == nil {
				b = &fileBatch{ref: &fileRef{files: f, id: id}}
				byFile[id], batches = b, append(batches, b)
			}
		}
		b.indexes = append(b.indexes, i)
	}
	return batches
}

func (b *fileBatch) lookup(ctx context.Context, requests []Request, results []Result) error {
	pin, err := b.ref.pin(ctx)
	defer pin.Release()
	if pin.Entry != nil && !pin.Value.used.Load() {
		var done func()
		done, err = b.ref.files.admit(ctx)
		defer done()
		defer pin.Value.used.Store(true)
	}
	var room []Frame // the results share a few allocations
	for n, i := range b.indexes {
		q, res := Query{Addr: requests[i].Offset, Return: requests[i].Return}, &results[i]
		if err == nil && n%64 == 0 {
			err = ctx.Err()
		}
		if err != nil {
			res.Reason, res.Err = ReasonNoFile, err
			b.ref.describe(q.site(), res)
			continue
		}
		if cap(room) < 8 {
			room = make([]Frame, 0, min(8+2*(len(b.indexes)-n), 256))
		}
		b.ref.name(&pin, q.site(), room, res)
		used := len(res.Frames)
		res.Frames, room = res.Frames[:used:used], room[min(used, cap(room)):cap(room)][:0]
		if pin.Entry != nil {
			pin.Charge()
		}
	}
	return err
}

// slowDecoding is enough to decode all of libc twice.
const slowDecoding = 250 * time.Millisecond

// admit bounds how many newly loaded files all batches decode at once. A file in use
// cannot be released, so decoding dozens would overshoot the budget, and be no faster
// than one for each core. A file that takes long gives up its place, so that it holds
// up no other.
func (f *Files) admit(ctx context.Context) (done func(), err error) {
	if err := f.decoding.Acquire(ctx, 1); err != nil {
		return func() {}, err
	}
	release := sync.OnceFunc(func() { f.decoding.Release(1) })
	timer := time.AfterFunc(slowDecoding, release)
	return func() {
		timer.Stop()
		release()
	}, nil
}
