package process

import (
	"context"

	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/read/mapfile"
	"github.com/symreplay/symreplay/internal/store"
	"github.com/symreplay/symreplay/internal/unwinding/dynlink"
	"github.com/symreplay/symreplay/unwind"
)

// RepairChain corrects a chain of user addresses that was recorded at t by following frame
// pointers, as perf_event_open and eBPF's stack helpers do.
func (p *Process) RepairChain(ctx context.Context, t model.Time, regs *unwind.Regs, chain []unwind.Frame) ([]unwind.Frame, error) {
	chain, _, err := p.RepairChainAndStop(ctx, t, regs, chain)
	return chain, err
}

// RepairChainAndStop is RepairChain, and also gives what unwind.Walker.ChainStop does.
func (p *Process) RepairChainAndStop(ctx context.Context, t model.Time, regs *unwind.Regs, chain []unwind.Frame) ([]unwind.Frame, unwind.Stop, error) {
	var in inspector
	defer in.release()
	return in.repair(ctx, p, t, regs, chain)
}

// LinkAt judges one address of a recorded chain, as unwind.Walker.LinkAt does.
func (p *Process) LinkAt(ctx context.Context, t model.Time, f unwind.Frame) (unwind.Link, error) {
	var in inspector
	defer in.release()
	return in.linkAt(ctx, p, t, f)
}

// An inspector reads the code of processes that share a Files. It keeps an unwinder, with
// the files that it has pinned, from its first use until release.
type inspector struct {
	files    *store.Files
	unwinder *unwinder
}

func (in *inspector) release() {
	if in.unwinder != nil {
		in.unwinder.release(in.files)
		in.unwinder = nil
	}
}

func (in *inspector) repair(ctx context.Context, p *Process, t model.Time, regs *unwind.Regs, chain []unwind.Frame) ([]unwind.Frame, unwind.Stop, error) {
	var stop unwind.Stop
	err := in.inspect(ctx, p, t, func(u *unwinder) {
		chain = u.walker.RepairChain(u, regs, chain)
		stop = u.walker.ChainStop()
	})
	return chain, stop, err
}

func (in *inspector) linkAt(ctx context.Context, p *Process, t model.Time, f unwind.Frame) (unwind.Link, error) {
	link := unwind.Link{Return: f.Return}
	err := in.inspect(ctx, p, t, func(u *unwinder) { link = u.walker.LinkAt(u, f) })
	return link, err
}

// inspect lends the unwinder to a function that reads a process's code. If a file is cut
// short meanwhile, the function is abandoned and the file is dropped.
func (in *inspector) inspect(ctx context.Context, p *Process, t model.Time, read func(*unwinder)) error {
	const maxPins = 16 // they are searched one by one
	if err := ctx.Err(); err != nil {
		return err
	}
	if in.unwinder == nil {
		in.files, in.unwinder = p.files, takeUnwinder(p.files)
	}
	u := in.unwinder
	if len(u.pins) > maxPins {
		u.unpin()
	}
	u.ctx, u.space, u.time, u.err = ctx, p.history.Load().stateAt(t), t, nil
	if fault := u.guarded(read); fault != nil {
		u.dropChanged(fault)
	}
	return u.err
}

func (u *unwinder) guarded(read func(*unwinder)) (fault error) {
	defer mapfile.Recover(mapfile.Guard(), &fault)
	read(u)
	return nil
}

// Library implements unwind.LibrarySpace.
func (u *unwinder) Library(soname string) (unwind.Code, bool) {
	r := findLibrary(u.space.ranges, soname)
	if r == nil {
		return unwind.Code{}, false
	}
	return u.CodeAt(r.start)
}

func findLibrary(t *rangeTree, soname string) *rangeTree {
	for ; t != nil; t = t.right {
		if t.region != nil && t.region.file != nil && dynlink.HasSoname(t.region.File.Path, soname) {
			return t
		}
		if found := findLibrary(t.left, soname); found != nil {
			return found
		}
	}
	return nil
}
