package v8log

import (
	"context"
	"slices"

	"github.com/symreplay/symreplay/symbolize"
)

// nameStack fills the sample's Stack.
func (r *Reader) nameStack(ctx context.Context, t *tick) error {
	s := &r.sample
	if r.recent == nil {
		r.recent = &recent{natives: make(map[place]*symbolize.Location)}
	}
	s.Stack = slices.Grow(s.Stack, len(t.callers)+2)
	// Frames must not move while the Stack points into them.
	r.frames = slices.Grow(r.frames[:0], len(t.callers)+2)
	if err := r.push(ctx, t, t.pc, roleSampled); err != nil {
		return err
	}
	if t.extra != 0 {
		role := roleCaller
		if t.inCallback {
			role = roleCallback
		}
		if err := r.push(ctx, t, t.extra, role); err != nil {
			return err
		}
		if !isCaller(t, &s.Stack[0], &s.Stack[1]) {
			s.Stack = s.Stack[:1]
		}
	}
	for _, addr := range t.callers {
		if err := r.push(ctx, t, addr, roleCaller); err != nil {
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

// recent remembers what addresses were, since most of a stack is that of the tick
// before. Ticks come in order of time, so an entry needs only its end.
type recent struct {
	slots [1 << recentBits]seen
	// natives keeps what libraries answered, which is dearer and never changes.
	natives map[place]*symbolize.Location
}

const (
	recentBits = 12
	maxNatives = 1 << 15
)

type place struct {
	addr uint64
	role role
}

type seen struct {
	place
	finding
	native *symbolize.Location // in place of the finding, whose until still holds
}

// role is where in a tick an address stands.
type role uint8

const (
	roleSampled role = iota + 1
	roleCallback
	roleCaller
)

func (r *Reader) push(ctx context.Context, t *tick, addr uint64, role role) error {
	e := &r.recent.slots[(addr+uint64(role))*0x9e3779b97f4a7c15>>(64-recentBits)]
	if e.addr != addr || e.role != role || t.time >= e.until {
		found, err := r.resolve(ctx, t, addr, role)
		if err != nil {
			return err
		}
		*e = found
	}
	s := &r.sample
	if e.native != nil {
		s.Stack = append(s.Stack, *e.native)
		return nil
	}
	s.Stack = s.Stack[:len(s.Stack)+1]
	at, n := &s.Stack[len(s.Stack)-1], len(r.frames)
	*at = symbolize.Location{}
	at.Addr, at.Return = addr, role == roleCaller
	r.describe(&e.finding, siteOf(addr, at.Return), r.frames[n:n:n+1], &at.Result)
	r.frames = r.frames[:n+len(at.Frames)]
	return nil
}

func (r *Reader) resolve(ctx context.Context, t *tick, addr uint64, role role) (e seen, err error) {
	f, lib := r.find(addr, role == roleCaller, t.time)
	e = seen{place: place{addr, role}, finding: f}
	if lib != nil {
		natives := r.recent.natives
		if e.native = natives[e.place]; e.native == nil {
			if len(natives) == maxNatives {
				clear(natives)
			}
			if e.native, err = r.nameNative(ctx, lib, addr, role); err == nil {
				natives[e.place] = e.native
			}
		}
	} else if !f.named() && role == roleCaller && t.state == stateGC {
		if moving, ok := r.heap.findMoving(addr, t.time); ok {
			e.finding, e.until = moving, 0
		}
	}
	return e, err
}

// nameNative names an address in a library. Among the callers, V8 gives the
// native function that JavaScript called by its entry, not by a return address.
func (r *Reader) nameNative(ctx context.Context, lib *library, addr uint64, role role) (_ *symbolize.Location, err error) {
	at := &symbolize.Location{Addr: addr}
	if at.Result, err = r.lookupNative(ctx, lib, addr, nil); err != nil || role == roleSampled {
		return at, err
	}
	if n := len(at.Frames); n > 0 && outerStart(at) == addr {
		at.Frames = at.Frames[n-1:] // what is inlined at the entry is not what was running
	} else if role == roleCaller {
		at.Return = true
		at.Result, err = r.lookupNative(ctx, lib, addr-1, nil)
	}
	return at, err
}
