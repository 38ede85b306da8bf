package symbolize

import (
	"context"
	"errors"
	"sync"

	"github.com/symreplay/symreplay/internal/read/cursor"
	"github.com/symreplay/symreplay/internal/read/mapfile"
	"github.com/symreplay/symreplay/unwind"
)

// CodeSource is the optional second interface of a JIT's Resolver, by which it
// helps Process.Unwind through its code. A JIT has it. Code whose Resolver does
// not is left by its frame pointer.
type CodeSource interface {
	// CodeAt returns the piece of generated code that held a process address at
	// t. It must be safe for concurrent use. Return the same Table for the same
	// code each time, since unwind rules are cached by Table.
	CodeAt(addr uint64, t Time) (unwind.Code, bool)
}

// Unwind returns the call stack of a thread that had these registers and this
// stack at t, and why it ends there. It goes by the mappings and the JIT code as
// they stood at t, and loads the files that it passes through. The first frame
// is the pc; to name a frame, give its Addr and Return to Lookup.
//
// The frames are written to buf[:0], which grows if need be. A warm call with
// room in buf allocates nothing. The error is ctx's, or that of a caller's own
// Resolver. Damaged unwind tables end the stack with StopBadInfo, and give one
// warning for each file.
func (p *Process) Unwind(ctx context.Context, t Time, regs *unwind.Regs, stack unwind.Stack, buf []unwind.Frame) ([]unwind.Frame, unwind.Stop, error) {
	if err := ctx.Err(); err != nil {
		return buf[:0], 0, err
	}
	u := p.files.unwinders.take()
	u.ctx, u.space, u.time = ctx, p.at(t), t
	frames, stop, fault := u.walk(regs, stack, buf)
	if u.dropChanged(fault) {
		// The files that changed now count as missing.
		frames, stop, fault = u.walk(regs, stack, buf)
	}
	if fault != nil {
		frames, stop = append(buf[:0], unwind.Frame{Addr: regs.PC()}), unwind.StopBadInfo
	} else if stop == unwind.StopBadInfo && len(frames) > 0 {
		u.warnOfDamage(frames[len(frames)-1])
	}
	err := u.err
	p.files.unwinders.put(u)
	if err != nil {
		return buf[:0], 0, err
	}
	return frames, stop, nil
}

// unwinder is a Walker with the unwind.Space of one process at one moment.
type unwinder struct {
	walker unwind.Walker
	ctx    context.Context
	space  addressSpace
	time   Time
	err    error
	pins   []unwindPin
	names  [4]Frame
}

// unwindPin keeps a file mapped until the walk is over.
type unwindPin struct {
	region *region
	file   filePin
	code   unwind.Code
}

// unwinders are the idle ones of a Files, whose Walkers' rules serve all its
// processes. Each stays with its core, whose caches hold those rules.
type unwinders struct{ idle sync.Pool }

func (us *unwinders) take() *unwinder {
	if u, ok := us.idle.Get().(*unwinder); ok {
		return u
	}
	return new(unwinder)
}

func (us *unwinders) put(u *unwinder) {
	u.unpin()
	u.ctx, u.space, u.err = nil, addressSpace{}, nil
	us.idle.Put(u)
}

func (u *unwinder) unpin() {
	for i := range u.pins {
		u.pins[i].file.Release()
	}
	clear(u.pins)
	u.pins = u.pins[:0]
}

func (u *unwinder) walk(regs *unwind.Regs, stack unwind.Stack, buf []unwind.Frame) (frames []unwind.Frame, stop unwind.Stop, fault error) {
	defer mapfile.Recover(mapfile.Guard(), &fault)
	frames, stop = u.walker.Walk(u, regs, stack, buf)
	return frames, stop, nil
}

// dropChanged drops the files that were truncated or overwritten during the
// walk, and reports whether there were any.
func (u *unwinder) dropChanged(fault error) (changed bool) {
	for i := range u.pins {
		pin := &u.pins[i]
		if pin.file.Entry == nil {
			continue
		}
		if err := pin.file.Value.names.Read(func() {}); err != nil {
			pin.region.file.invalidate(&pin.file, err)
			changed = true
		}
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
	q := Query{Addr: last.Addr, Return: last.Return}
	r := u.space.regionAt(q.site())
	for i := range u.pins {
		if file := u.pins[i].file; u.pins[i].region == r && file.Entry != nil && !file.Value.unwindWarned.Swap(true) {
			r.file.files.settings.Warn(err)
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
			return u.pins[i].code
		}
	}
	u.pins = append(u.pins, unwindPin{region: r})
	pin := &u.pins[len(u.pins)-1]
	var verdict *judgement
	pin.file, verdict, u.err = r.file.pin(u.ctx)
	if pin.file.Entry != nil {
		if table := pin.file.Value.unwindTable(); table != nil {
			pin.code = table.MappedAt(r.Start, r.End, r.Offset+verdict.Shift-pin.file.Value.found.Main.Base)
		}
	}
	return pin.code
}

func (u *unwinder) jitCode(addr uint64) (unwind.Code, bool) {
	jits := u.space.jits()
	for i := range jits {
		t := jits[i].when(u.time)
		if source, ok := jits[i].Resolver.(CodeSource); ok {
			if code, ok := source.CodeAt(addr, t); ok {
				if code.Table == nil {
					// A perf map's entries overlap.
					code.Start, code.End = addr, addr+1
				}
				return code, true
			}
			continue
		}
		var res Result
		res, u.err = jits[i].Lookup(u.ctx, Query{Addr: addr, Time: t, Buf: u.names[:]})
		if u.err != nil {
			break
		}
		if n := len(res.Frames); n > 0 {
			return unwind.Code{Start: addr, End: addr + 1, Bias: res.Frames[n-1].Start, JIT: true}, true
		}
	}
	return unwind.Code{}, false
}
