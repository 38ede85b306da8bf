package symbolize

import (
	"context"
	"runtime"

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
		if b.ref.known() {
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
				b = &fileBatch{ref: f.ref(id)}
				byFile[id], batches = b, append(batches, b)
			}
		}
		b.indexes = append(b.indexes, i)
	}
	return batches
}

func (b *fileBatch) lookup(ctx context.Context, requests []Request, results []Result) error {
	p, err := b.ref.pin(ctx, nil)
	defer p.release()
	if p.ok() && !p.file.begun.Load() {
		if b.ref.files.turns.allTaken() {
			p.file.shedPages(0) // reading the headers can bring in megabytes
		}
		var done func()
		if done, err = b.ref.files.turns.take(ctx); err == nil {
			defer done()
			defer p.file.begun.Store(true)
		}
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
		b.ref.lookupPinned(&p, q.site(), room, res)
		used := len(res.Frames)
		res.Frames, room = res.Frames[:used:used], room[min(used, cap(room)):cap(room)][:0]
		if p.ok() && p.file.outgrewCharge() {
			b.ref.files.makeRoom(p.file)
		}
	}
	return err
}
