package perfdata

import (
	"context"
	"slices"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/kernel"
	"github.com/symreplay/symreplay/internal/process"
	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// batch is some consecutive samples. It goes from one core to another and back, which
// costs by the byte, so what the two write is small and lies apart.
type batch struct {
	namer  *process.Namer
	kernel *kernel.Kernel
	// embedded is nil unless the recording has symbols of its own.
	embedded func(pid int, at *symbolize.Site)
	done     chan error

	// These are written as the records are read.
	first  int64 // the number of its first sample, from zero
	drafts []draft
	chains []perffile.Link
	states []threadState
	copies []byte

	// These are written as the batch is finished.
	stacks   []stack // one for each draft
	sites    []symbolize.Site
	inKernel []kernelRun // that are yet to be named

	// These are of the sample that is being finished.
	runs    []modeRun // of its sites
	unwound []unwind.Frame
	chain   process.Chain
	frames  [2][]symbolize.Frame
}

// modeRun is some consecutive addresses of one mode.
type modeRun struct {
	mode   perffile.Mode
	length int
}

// threadState is what a sample has of its thread's user registers and memory.
type threadState struct {
	regs  unwind.Regs
	stack unwind.Stack
}

// span is a part of one of a batch's slices.
type span struct{ start, end int32 }

// stack is a sample's part of the sites, and why it ends.
type stack struct {
	span
	stop unwind.Stop
}

func (r *Reader) newBatch() *batch {
	b := &batch{namer: r.namer, kernel: r.kernel.Kernel, done: make(chan error, 1)}
	if !r.synchronous() {
		const usual = batchLinks + 128 // the last chain passes the limit
		b.drafts, b.stacks = make([]draft, 0, batchSamples), make([]stack, 0, batchSamples)
		b.chains, b.sites = make([]perffile.Link, 0, usual), make([]symbolize.Site, 0, usual+batchSamples) // a repair adds callers
	}
	return b
}

func (b *batch) full() bool {
	return len(b.drafts) >= batchSamples || len(b.chains) >= batchLinks || len(b.states) >= batchUnwinds
}

func (b *batch) reset() {
	b.drafts, b.chains, b.states, b.copies = b.drafts[:0], b.chains[:0], b.states[:0], b.copies[:0]
	b.stacks, b.sites, b.inKernel = b.stacks[:0], b.sites[:0], b.inKernel[:0]
}

// copyOf leaves earlier copies in the old array if it must grow.
func (b *batch) copyOf(data []byte) []byte {
	b.copies = append(b.copies, data...)
	return b.copies[len(b.copies)-len(data):]
}

// finishUser gives each draft its stack, and names all but the kernel's part. The error
// is ctx's.
func (b *batch) finishUser(ctx context.Context) error {
	defer b.chain.Release()
	for i := range b.drafts {
		d, start := &b.drafts[i], len(b.sites)
		stop, err := b.collect(ctx, d)
		if err != nil {
			return err
		}
		later := b.leadWithSampled(d, start)
		if err := b.name(ctx, d, start, later); err != nil {
			return err
		}
		if later {
			start += b.skipLater(b.sites[start:])
		}
		b.stacks = append(b.stacks, stack{span{int32(start), int32(len(b.sites))}, stop})
	}
	return nil
}

// collect appends a sample's addresses to b.sites, and sets b.runs.
func (b *batch) collect(ctx context.Context, d *draft) (stop unwind.Stop, err error) {
	b.runs, b.unwound = b.runs[:0], b.unwound[:0]
	recorded := b.chains[d.chain.start:d.chain.end]
	var regs *unwind.Regs
	if d.state >= 0 {
		regs = &b.states[d.state].regs
	}
	switch d.need {
	case needUnknownCPU:
		stop = unwind.StopNoInfo
	case needUnwinding:
		b.unwound, stop, err = d.space.Unwind(ctx, d.time, regs, b.states[d.state].stack, b.unwound)
	case needRepair:
		return b.collectChain(ctx, d, regs)
	}
	b.addLinks(recorded)
	b.addUnwound()
	return stop, err
}

// defaultMaxStack is the default of kernel.perf_event_max_stack, which a recording does not state.
const defaultMaxStack = 127

// collectChain is collect for a chain of frame pointers, whose user part it repairs and names.
func (b *batch) collectChain(ctx context.Context, d *draft, regs *unwind.Regs) (stop unwind.Stop, err error) {
	recorded := b.chains[d.chain.start:d.chain.end]
	first := slices.IndexFunc(recorded, inUser)
	end := first
	for end < len(recorded) && inUser(recorded[end]) {
		end++
	}
	b.addLinks(recorded[:first])
	if d.thumbBit { // The repair must see those bits, and naming must not.
		for _, l := range recorded[first:end] {
			b.unwound = append(b.unwound, unwind.Frame{Addr: l.Addr, Return: l.Return})
		}
		b.unwound, stop, err = d.space.RepairChainAndStop(ctx, d.time, regs, b.unwound)
		b.addUnwound()
	} else {
		start, c := len(b.sites), &b.chain
		b.addSites(recorded[first:end])
		c.Sites = b.sites[start:] // It is repaired in place, unless it outgrows the array.
		if err := b.namer.NameChain(ctx, d.space, d.time, regs, c); err != nil {
			return 0, err
		}
		b.sites, stop = append(b.sites[:start], c.Sites...), c.Stop
		b.addRun(perffile.ModeUser, len(c.Sites))
		if len(recorded) == defaultMaxStack && !sample.HasRole(&c.Sites[len(c.Sites)-1], answers.Root) {
			stop = unwind.StopDepth
		}
	}
	b.addLinks(recorded[end:])
	return stop, err
}

func (b *batch) addUnwound() {
	sites := b.moreSites(len(b.unwound))
	for i, f := range b.unwound {
		sample.SetFrame(&sites[i], f)
	}
	b.addRun(perffile.ModeUser, len(sites))
}

func (b *batch) addLinks(links []perffile.Link) {
	b.addSites(links)
	for i := range links {
		b.addRun(links[i].Mode, 1)
	}
}

func (b *batch) addSites(links []perffile.Link) {
	sites := b.moreSites(len(links))
	for i := range links {
		sites[i].Addr, sites[i].Return = links[i].Addr, links[i].Return
	}
}

// moreSites appends so many zero sites, and returns those.
func (b *batch) moreSites(n int) []symbolize.Site {
	b.sites = append(b.sites, make([]symbolize.Site, n)...)
	return b.sites[len(b.sites)-n:]
}

func (b *batch) addRun(mode perffile.Mode, length int) {
	if n := len(b.runs); n > 0 && b.runs[n-1].mode == mode {
		b.runs[n-1].length += length
	} else if length > 0 {
		b.runs = append(b.runs, modeRun{mode, length})
	}
}
