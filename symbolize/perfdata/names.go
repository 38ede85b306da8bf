package perfdata

import (
	"context"
	"errors"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/symbolize"
)

var guestSite = sample.SiteOf(&symbolize.Location{Result: symbolize.Result{
	Reason: symbolize.ReasonNoFile, Module: "[guest]", Err: errors.New("the code of a guest or a hypervisor is not named"),
}})

// kernelRun is the kernel's part of one stack.
type kernelRun struct {
	span
	time symbolize.Time
}

// name names the sample whose sites are the last, from start on. Unless they are needed
// now, the kernel's wait for finishKernel, since its symbols may be long in coming.
func (b *batch) name(ctx context.Context, d *draft, start int, neededNow bool) (err error) {
	for i := 0; i < len(b.runs) && err == nil; i++ {
		mode, end := b.runs[i].mode, start+b.runs[i].length
		run := b.sites[start:end]
		switch {
		case d.thumbBit:
			err = b.nameWithoutThumbBits(ctx, d, mode, run)
		case mode == perffile.ModeKernel && !neededNow && b.embedded == nil:
			b.inKernel = append(b.inKernel, kernelRun{span{int32(start), int32(end)}, d.time})
		default:
			err = b.nameRun(ctx, d, mode, run)
		}
		start = end
	}
	return err
}

func (b *batch) finishKernel(ctx context.Context) error {
	for _, run := range b.inKernel {
		if err := b.namer.NameKernel(ctx, b.kernel, run.time, b.sites[run.start:run.end]); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) nameWithoutThumbBits(ctx context.Context, d *draft, mode perffile.Mode, run []symbolize.Site) error {
	for i := range run {
		recorded := run[i].Addr
		run[i].Addr &^= 1
		if err := b.nameRun(ctx, d, mode, run[i:i+1]); err != nil {
			return err
		}
		run[i].Addr = recorded
	}
	return nil
}

// nameRun names the addresses of one mode.
func (b *batch) nameRun(ctx context.Context, d *draft, mode perffile.Mode, run []symbolize.Site) (err error) {
	switch {
	case mode == perffile.ModeKernel:
		err = b.namer.NameKernel(ctx, b.kernel, d.time, run)
	case mode == perffile.ModeUser && sample.IsNamed(&run[len(run)-1]): // by its repair, all but a sampled address that skidded
		if !sample.IsNamed(&run[0]) {
			err = b.namer.Name(ctx, d.space, d.time, run[:1])
		}
	case mode == perffile.ModeUser || mode == perffile.ModeUnknown:
		err = b.namer.Name(ctx, d.space, d.time, run)
	default:
		for i, recorded := range run {
			run[i] = guestSite
			run[i].Addr, run[i].Return = recorded.Addr, recorded.Return
		}
	}
	for i := 0; b.embedded != nil && i < len(run); i++ {
		b.embedded(int(d.pid), &run[i])
	}
	for i := 0; d.doubt != 0 && mode == perffile.ModeUser && i < len(run); i++ {
		if len(b.expand(&run[i], 0).Frames) > 0 {
			run[i].Flags |= d.doubt
		}
	}
	return err
}

// expand returns a Location that is valid until the next call with that buffer.
func (b *batch) expand(site *symbolize.Site, buffer int) (at symbolize.Location) {
	sample.Expand(site, &at, &b.frames[buffer])
	return at
}
