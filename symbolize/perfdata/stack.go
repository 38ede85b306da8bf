package perfdata

import (
	"context"
	"slices"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// batch is some consecutive samples, and the room that they point into. When a slice
// grows, the earlier samples keep its old array.
type batch struct {
	namer  *symbolize.Namer
	kernel *symbolize.Kernel
	// embedded is nil unless the recording has symbols of its own.
	embedded func(pid int, q symbolize.Query, res *symbolize.Result) (renamed bool)
	done     chan error

	drafts []draft
	chains []perffile.Link
	regs   []unwind.Regs
	copies []byte

	locations []symbolize.Location
	ids       []symbolize.LocationID
	frames    []symbolize.Frame

	// These are of the sample that is being finished.
	links   []link
	unwound []unwind.Frame
}

// link is an address that is not yet named.
type link struct {
	perffile.Link
	method unwind.Method
	// inferred says that the step that found it is a guess.
	inferred bool
}

func (b *batch) full() bool {
	return len(b.drafts) >= batchSamples || len(b.chains) >= batchLinks || len(b.regs) >= batchUnwinds
}

func (b *batch) reset() {
	b.drafts, b.chains, b.regs, b.copies = b.drafts[:0], b.chains[:0], b.regs[:0], b.copies[:0]
	b.locations, b.ids, b.frames = b.locations[:0], b.ids[:0], b.frames[:0]
}

func (b *batch) copyOf(data []byte) []byte {
	b.copies = append(b.copies, data...)
	return b.copies[len(b.copies)-len(data):]
}

// finish gives each draft its Stack. The error is ctx's.
func (b *batch) finish(ctx context.Context) error {
	for i := range b.drafts {
		d := &b.drafts[i]
		if err := b.collect(ctx, d); err != nil {
			return err
		}
		later := b.leadWithSampled(d)
		stack, ids, err := b.name(ctx, d)
		if err != nil {
			return err
		}
		if later {
			stack, ids = skipLater(stack, ids)
		}
		d.SetStack(stack, ids)
	}
	return nil
}

// collect lists a sample's addresses in b.links.
func (b *batch) collect(ctx context.Context, d *draft) (err error) {
	b.links, b.unwound = b.links[:0], b.unwound[:0]
	recorded, rest := d.chain, d.chain[:0]
	switch d.need {
	case needUnwinding:
		b.unwound, d.Stop, err = d.space.Unwind(ctx, d.Time, d.regs, d.stack, b.unwound)
	case needRepair:
		recorded, rest = d.chain[:d.user], d.chain[d.user:]
		for ; len(rest) > 0 && inUser(rest[0]); rest = rest[1:] {
			b.unwound = append(b.unwound, unwind.Frame{Addr: rest[0].Addr, Return: rest[0].Return})
		}
		b.unwound, err = d.space.RepairChain(ctx, d.Time, d.regs, b.unwound)
	}
	b.links = slices.Grow(b.links, len(d.chain)+len(b.unwound))
	for _, l := range recorded {
		b.links = append(b.links, link{Link: l})
	}
	for _, f := range b.unwound {
		b.links = append(b.links, link{perffile.Link{Addr: f.Addr, Mode: perffile.ModeUser, Return: f.Return}, f.Method, f.Inferred})
	}
	for _, l := range rest {
		b.links = append(b.links, link{Link: l})
	}
	return err
}
