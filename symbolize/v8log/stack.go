package v8log

import (
	"context"
	"slices"

	"github.com/symreplay/symreplay/symbolize"
)

// nameStack fills the sample's Stack.
func (r *Reader) nameStack(ctx context.Context, t *tick) error {
	s := &r.sample
	// Frames must not move while the Stack points into them.
	r.frames = slices.Grow(r.frames[:0], len(t.callers)+2)
	if err := r.push(ctx, t, t.pc, false); err != nil {
		return err
	}
	if t.extra != 0 {
		if err := r.push(ctx, t, t.extra, !t.inCallback); err != nil {
			return err
		}
		if !isCaller(t, &s.Stack[0], &s.Stack[1]) {
			s.Stack = s.Stack[:1]
		}
	}
	for _, addr := range t.callers {
		if err := r.push(ctx, t, addr, true); err != nil {
			return err
		}
		if n := len(s.Stack); !s.Stack[n-1].Return && repeats(&s.Stack[n-1], &s.Stack[n-2]) {
			s.Stack = s.Stack[:n-1]
		}
	}
	return nil
}

// repeats reports whether a native function's entry is the frame before it again.
func repeats(entry, inner *symbolize.Location) bool {
	return entry.Addr == inner.Addr || entry.Addr == outerStart(inner)
}

// isCaller reports whether a tick's extra address is a frame of its own.
func isCaller(t *tick, sampled, extra *symbolize.Location) bool {
	if t.inCallback {
		return !repeats(extra, sampled)
	}
	// A builtin without a frame has its return address on top of the stack, and
	// the walk by frame pointers skips that caller. Any other word there is data.
	return sampled.Origin == symbolize.OriginBuiltin && extra.Origin == symbolize.OriginJIT &&
		len(extra.Frames) > 0 && extra.Flags == 0 && extra.Frames[0].Tier != tierNames[interpreted] &&
		extra.Addr != extra.Frames[0].Start && (len(t.callers) == 0 || t.callers[0] != t.extra)
}

func outerStart(l *symbolize.Location) uint64 {
	if len(l.Frames) == 0 {
		return 0
	}
	return l.Frames[len(l.Frames)-1].Start
}

func (r *Reader) push(ctx context.Context, t *tick, addr uint64, caller bool) error {
	r.sample.Stack = append(r.sample.Stack, symbolize.Location{Addr: addr, Return: caller})
	at := &r.sample.Stack[len(r.sample.Stack)-1]
	f, lib := r.find(addr, caller, t.time)
	if lib != nil {
		return r.nameNative(ctx, lib, at, len(r.sample.Stack) > 1)
	}
	if !f.named() && caller && t.state == stateGC {
		if moving, ok := r.heap.findMoving(addr, t.time); ok {
			f = moving
		}
	}
	n := len(r.frames)
	r.describe(&f, siteOf(addr, caller), r.frames[n:n:n+1], &at.Result)
	r.frames = r.frames[:n+len(at.Frames)]
	return nil
}

// nameNative names an address in a library. Among the callers, V8 gives the
// native function that JavaScript called by its entry, not by a return address.
func (r *Reader) nameNative(ctx context.Context, lib *library, at *symbolize.Location, mayBeEntry bool) error {
	if err := r.recent.native(ctx, r, lib, at.Addr, &at.Result); err != nil || !mayBeEntry {
		return err
	}
	if n := len(at.Frames); n > 0 && outerStart(at) == at.Addr {
		// What is inlined at the entry is not what was running.
		at.Frames, at.Return = at.Frames[n-1:], false
	}
	if !at.Return {
		return nil
	}
	return r.recent.native(ctx, r, lib, at.Addr-1, &at.Result)
}

// recent keeps the latest answers from libraries, which never change.
type recent struct {
	byAddr map[uint64]*symbolize.Result
}

const maxRecent = 1 << 15

func (c *recent) native(ctx context.Context, r *Reader, lib *library, addr uint64, res *symbolize.Result) error {
	known := c.byAddr[addr]
	if known == nil {
		answer, err := r.lookupNative(ctx, lib, addr, nil)
		if err != nil {
			return err
		}
		if c.byAddr == nil || len(c.byAddr) == maxRecent {
			c.byAddr = make(map[uint64]*symbolize.Result)
		}
		known = &answer
		c.byAddr[addr] = known
	}
	*res = *known
	return nil
}
