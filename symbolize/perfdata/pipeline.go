package perfdata

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/symreplay/symreplay/internal/read/perffile"
)

const (
	// A batch is full at any of these, which is about half a millisecond's work.
	batchSamples, batchLinks, batchUnwinds = 128, 2048, 64
	// batchesPerCore leaves work for a core while some batches wait for a file.
	batchesPerCore = 4
	maxBatches     = 64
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
	cores   chan struct{} // nil if the Go runtime's own limit does
}

// nextDraft returns the next sample, finished.
func (r *Reader) nextDraft(ctx context.Context) (*draft, error) {
	p := &r.pipeline
	for p.current == nil || p.next == len(p.current.drafts) {
		if p.current != nil {
			p.idle, p.current = append(p.idle, p.current), nil
		}
		if err := r.advance(ctx); err != nil {
			return nil, err
		}
	}
	p.next++
	return &p.current.drafts[p.next-1], nil
}

// inStep reports whether each sample is to be finished as it is read. The next
// record of a stream may be long in coming, and simpleperf's symbols take no lock.
func (r *Reader) inStep() bool {
	return r.settings.Concurrency == 1 || r.size == 0 || r.records.Files != nil
}

// advance reads ahead, and makes the oldest batch the current one.
func (r *Reader) advance(ctx context.Context) error {
	p := &r.pipeline
	for len(p.started) < min(batchesPerCore*r.settings.Concurrency, maxBatches) && p.end == nil {
		if len(p.started) > 0 && (p.waiting != nil || r.inStep()) {
			break
		}
		if err := r.fill(ctx); err != nil {
			return err
		}
		b := p.filling
		if len(b.drafts) == 0 {
			continue
		}
		p.filling = nil
		if r.inStep() && len(p.started) == 0 {
			p.current, p.next = b, 0
			return p.checked(b.finish(ctx))
		}
		p.start(ctx, b, r.settings.Concurrency)
	}
	if len(p.started) == 0 {
		err := p.end
		p.end = nil
		return err
	}
	b := p.started[0]
	select {
	case err := <-b.done:
		p.started, p.current, p.next = slices.Delete(p.started, 0, 1), b, 0
		return p.checked(err)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// checked leaves out the current batch if it could not be finished.
func (p *pipeline) checked(err error) error {
	if err != nil {
		p.next = len(p.current.drafts)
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
		p.filling = &batch{namer: r.namer, kernel: r.kernel.Kernel, done: make(chan error, 1)}
	}
	b := p.filling
	for len(b.drafts) == 0 || !r.inStep() && !b.full() {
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

func (p *pipeline) start(ctx context.Context, b *batch, cores int) {
	if p.ctx == nil {
		// The work is for later calls of Next too, so only Close ends it.
		p.ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
		if cores < runtime.GOMAXPROCS(0) {
			p.cores = make(chan struct{}, max(cores-1, 1)) // the caller has one
		}
	}
	p.started = append(p.started, b)
	p.running.Go(func() {
		if p.cores != nil {
			p.cores <- struct{}{}
			defer func() { <-p.cores }()
		}
		b.done <- b.finish(p.ctx)
	})
}

// stop returns when no batch is being worked on.
func (p *pipeline) stop() {
	if p.cancel != nil {
		p.cancel()
	}
	p.running.Wait()
}
