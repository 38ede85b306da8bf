package process

import (
	"context"
	"errors"

	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/read/cursor"
	"github.com/symreplay/symreplay/internal/read/mapfile"
	"github.com/symreplay/symreplay/internal/store"
	"github.com/symreplay/symreplay/unwind"
)

// Unwind returns the call stack of a thread that had these registers and this stack at t,
// and why it ends there.
func (p *Process) Unwind(ctx context.Context, t model.Time, regs *unwind.Regs, stack unwind.Stack, buf []unwind.Frame) ([]unwind.Frame, unwind.Stop, error) {
	return p.UnwindPart(ctx, t, regs, stack, buf, nil)
}

// Handover lets a runtime's own unwinder take over a part of a stack.
type Handover struct {
	// Until, which may be nil, ends the walk at a caller, as unwind.Walker.Until does.
	Until func(pc uint64) bool
	// Last receives the registers of the last frame, as unwind.Walker.Regs gives them.
	Last unwind.Regs
}

// UnwindPart is Unwind for a walk that another unwinder goes on with. h may be nil.
func (p *Process) UnwindPart(ctx context.Context, t model.Time, regs *unwind.Regs, stack unwind.Stack, buf []unwind.Frame, h *Handover) ([]unwind.Frame, unwind.Stop, error) {
	if err := ctx.Err(); err != nil {
		return buf[:0], 0, err
	}
	u := takeUnwinder(p.files)
	u.ctx, u.space, u.time = ctx, p.history.Load().stateAt(t), t
	frames, stop, fault := u.walk(regs, stack, buf, h)
	if u.dropChanged(fault) {
		// The files that changed now count as missing.
		frames, stop, fault = u.walk(regs, stack, buf, h)
	}
	if fault != nil {
		frames, stop = append(buf[:0], unwind.Frame{Addr: regs.PC()}), unwind.StopBadInfo
	} else if stop == unwind.StopBadInfo && len(frames) > 0 {
		u.warnOfDamage(frames[len(frames)-1])
	}
	if h != nil {
		h.Last, u.walker.Until = u.walker.Regs(), nil
	}
	err := u.err
	u.release(p.files)
	if err != nil {
		return buf[:0], 0, err
	}
	return frames, stop, nil
}

// unwinder is a Walker with the unwind.Space of one process at one moment.
type unwinder struct {
	walker unwind.Walker
	ctx    context.Context
	space  *addressSpace
	time   model.Time
	err    error
	pins   []unwindPin
	names  [4]model.Frame
}

// unwindPin keeps a file mapped until the walk is over.
type unwindPin struct {
	region *region
	store.CodePin
}

// takeUnwinder returns an idle one of a Files, whose Walkers' rules serve all its
// processes. Each stays with its core, whose caches hold those rules.
func takeUnwinder(files *store.Files) *unwinder {
	if u, ok := files.Unwinders().Get().(*unwinder); ok {
		return u
	}
	return new(unwinder)
}

func (u *unwinder) release(files *store.Files) {
	u.unpin()
	u.ctx, u.space, u.err = nil, nil, nil
	files.Unwinders().Put(u)
}

func (u *unwinder) unpin() {
	for i := range u.pins {
		u.pins[i].Release()
	}
	clear(u.pins)
	u.pins = u.pins[:0]
}

func (u *unwinder) walk(regs *unwind.Regs, stack unwind.Stack, buf []unwind.Frame, h *Handover) (frames []unwind.Frame, stop unwind.Stop, fault error) {
	defer mapfile.Recover(mapfile.Guard(), &fault)
	if h != nil {
		u.walker.Until = h.Until
	}
	frames, stop = u.walker.Walk(u, regs, stack, buf)
	return frames, stop, nil
}

// dropChanged drops the files that were truncated or overwritten during the
// walk, and reports whether there were any.
func (u *unwinder) dropChanged(fault error) (changed bool) {
	for i := range u.pins {
		changed = u.pins[i].DropIfChanged() || changed
	}
	if changed {
		u.unpin()
	}
	if fault != nil {
		u.walker = unwind.Walker{}
	}
	return changed
}

func (u *unwinder) warnOfDamage(last unwind.Frame) {
	err := u.walker.Err()
	if _, damage := errors.AsType[*cursor.Error](err); !damage {
		return
	}
	q := model.Query{Addr: last.Addr, Return: last.Return}
	r := u.space.regionAt(model.Inside(&q))
	for i := range u.pins {
		if u.pins[i].region == r {
			u.pins[i].WarnOnce(err)
		}
	}
}

// CodeAt implements unwind.Space. A file's own table comes first, even where a
// JIT map lists the same code, as V8's does for the builtins in node.
func (u *unwinder) CodeAt(addr uint64) (unwind.Code, bool) {
	r := u.space.ranges.find(addr)
	if u.err != nil || r != nil && r.region == nil {
		return unwind.Code{}, false
	}
	if r != nil && r.region.copied {
		if code, ok := u.jitCode(addr); ok {
			return code, true
		}
	}
	if r != nil && r.region.file != nil {
		if code := u.fileCode(r.region); code.Table != nil || len(u.space.jits()) == 0 {
			code.Start, code.End = r.start, r.end
			return code, u.err == nil
		}
	}
	if code, ok := u.jitCode(addr); ok {
		return code, true
	}
	// The answer holds for this address alone, as known code may lie next to it.
	return unwind.Code{Start: addr, End: addr + 1, JIT: r != nil && r.region.file == nil}, r != nil
}

func (u *unwinder) fileCode(r *region) unwind.Code {
	for i := range u.pins {
		if u.pins[i].region == r {
			return u.pins[i].Code
		}
	}
	u.pins = append(u.pins, unwindPin{region: r})
	pin := &u.pins[len(u.pins)-1]
	u.err = r.file.PinCode(u.ctx, &pin.CodePin)
	return pin.Code
}

func (u *unwinder) jitCode(addr uint64) (code unwind.Code, ok bool) {
	code, ok, u.err = u.space.jits().CodeAt(u.ctx, addr, u.time, u.names[:])
	return code, ok
}
