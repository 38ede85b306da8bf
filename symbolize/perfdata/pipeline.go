package perfdata

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/internal/store"
)

const (
	// A batch is full at any of these, which is about a millisecond's work.
	batchSamples, batchLinks, batchUnwinds = 256, 3072, 64
	// batchesPerCore leaves work for a core while some batches wait for a file.
	batchesPerCore = 3
	// spareBatches more are read while the oldest waits, as for the kernel's symbols.
	spareBatches = 10
	// maxCores is more than one reader can keep busy.
	maxCores = 16
)

// pipeline spreads a replay over the cores.
//
// The caller of Next reads the records, since each depends on those before, and
// drafts the samples in batches. A draft holds all that its sample depends on, so
// each batch is unwound and named on a goroutine of its own, which ends with it.
// Next returns the samples of the oldest batch meanwhile.
type pipeline struct {
	filling *batch
	started []*batch // oldest first
	idle    []*batch
	// current is the batch whose samples are being returned, and next the place in it.
	current *batch
	next    int

	// waiting is a record that would change what the batches see, and end is what
	// reading ended with. Each has its turn once the earlier samples are returned.
	waiting *perffile.Record
	end     error

	ctx     context.Context // of the batches
	cancel  context.CancelFunc
	running sync.WaitGroup
	// Each of these holds a token for each batch that is not done with its user
	// frames, and for each that runs. cores is nil if the Go runtime's own limit does.
	unfinished, cores chan struct{}
}

// nextDraft returns the place of the next sample in its batch, which is finished.
func (r *Reader) nextDraft(ctx context.Context) (*batch, int, error) {
	p := &r.pipeline
	for p.current == nil || p.next == len(p.current.drafts) {
		if p.current != nil {
			p.idle, p.current = append(p.idle, p.current), nil
		}
		if err := r.advance(ctx); err != nil {
			return nil, 0, err
		}
	}
	p.next++
	return p.current, p.next - 1, nil
}

// synchronous reports whether each sample is to be finished as it is read. The next
// record of a stream may be long in coming, and simpleperf's symbols take no lock.
func (r *Reader) synchronous() bool {
	return r.settings.Concurrency == 1 || r.size == 0 || r.records.Files != nil
}

// advance reads ahead, and makes the oldest batch the current one.
func (r *Reader) advance(ctx context.Context) error {
	p := &r.pipeline
	if p.ctx == nil {
		p.init(ctx, r.settings.Concurrency)
	}
	for {
		more := p.end == nil && len(p.started) < cap(p.unfinished)+spareBatches && (len(p.started) == 0 || p.waiting == nil && !r.synchronous())
		if len(p.started) == 0 && !more {
			err := p.end
			p.end = nil
			return err
		}
		if more && len(p.started) < cap(p.unfinished) {
			p.unfinished <- struct{}{}
		} else if done, err := p.await(ctx, more); done {
			return err
		}
		if done, err := r.begin(ctx); done {
			return err
		}
	}
}

func (p *pipeline) init(ctx context.Context, cores int) {
	// The work is for later calls of Next too, so only Close ends it.
	p.ctx, p.cancel = context.WithCancel(store.ForWorker(context.WithoutCancel(ctx)))
	p.unfinished = make(chan struct{}, batchesPerCore*min(cores, maxCores))
	if cores < runtime.GOMAXPROCS(0) {
		p.cores = make(chan struct{}, max(cores-1, 1)) // the caller has one
	}
}

// await waits for the oldest batch. If there is more to read, it gives up as soon as it
// can take a token for another.
func (p *pipeline) await(ctx context.Context, more bool) (done bool, err error) {
	oldest, unfinished := p.started[0], p.unfinished
	if !more || len(oldest.done) > 0 {
		unfinished = nil
	}
	select {
	case unfinished <- struct{}{}:
		return false, nil
	case err := <-oldest.done:
		p.started, p.current, p.next = slices.Delete(p.started, 0, 1), oldest, 0
		return true, p.checked(err)
	case <-ctx.Done():
		return true, ctx.Err()
	}
}

// begin reads a batch, for which it has a token, and starts it. One that is read in
// step it finishes itself, and makes the current one.
func (r *Reader) begin(ctx context.Context) (done bool, err error) {
	p := &r.pipeline
	err = r.fill(ctx)
	b := p.filling
	if err != nil || len(b.drafts) == 0 {
		<-p.unfinished
		return err != nil, err
	}
	p.filling = nil
	if r.synchronous() && len(p.started) == 0 {
		p.current, p.next = b, 0
		return true, p.checked(p.finish(ctx, b))
	}
	p.started = append(p.started, b)
	p.running.Go(func() { b.done <- p.finish(p.ctx, b) })
	return false, nil
}

// finish gives back the batch's token before it waits for the kernel's symbols.
func (p *pipeline) finish(ctx context.Context, b *batch) error {
	if p.cores != nil {
		p.cores <- struct{}{}
		defer func() { <-p.cores }()
	}
	err := b.finishUser(ctx)
	<-p.unfinished
	if err != nil {
		return err
	}
	return b.finishKernel(ctx)
}

// checked leaves out the current batch if it could not be finished.
func (p *pipeline) checked(err error) error {
	if err != nil {
		p.next = len(p.current.drafts)
		store.RaisePanic(err)
	}
	return err
}

// fill reads records until the batch is full or reading must pause. The error is ctx's.
func (r *Reader) fill(ctx context.Context) error {
	p := &r.pipeline
	if n := len(p.idle); p.filling == nil && n > 0 {
		p.filling, p.idle = p.idle[n-1], p.idle[:n-1]
		p.filling.reset()
	} else if p.filling == nil {
		p.filling = r.newBatch()
	}
	b := p.filling
	b.first = r.deferred.drafted - int64(len(b.drafts))
	for len(b.drafts) == 0 || !r.synchronous() && !b.full() {
		rec, err := p.waiting, error(nil)
		p.waiting = nil
		if rec == nil {
			rec, err = r.nextRecord(ctx)
		}
		switch {
		case err != nil && err == ctx.Err():
			return err
		case err != nil:
		case rec.Type == perffile.TypeSample:
			err = r.draft(ctx, b, rec)
		case changesKernel(rec) && len(p.started)+len(b.drafts) > 0:
			p.waiting = rec
			return nil
		default:
			err = r.apply(rec)
		}
		if err != nil {
			p.end = err
			return nil
		}
	}
	return nil
}

// stop returns when no batch is being worked on.
func (p *pipeline) stop() {
	if p.cancel != nil {
		p.cancel()
	}
	p.running.Wait()
}
