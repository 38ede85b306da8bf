package v8log

import (
	"context"

	"github.com/symreplay/symreplay/internal/identity"
	"github.com/symreplay/symreplay/symbolize"
)

// nameStack fills the sample's Stack.
func (r *Reader) nameStack(ctx context.Context, t *tick) error {
	s := &r.sample
	if r.answers == nil {
		r.answers = new(identity.Table[answer])
	}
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
	s.SetStack(s.Stack, r.ids[:len(s.Stack)])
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

// answer is what an address was found to be. Ticks come in order of time, so it needs
// only its end.
type answer struct {
	symbolize.Location
	finding
	// library is what answered in place of the finding, whose until still holds.
	library *library
}

// role is where in a tick an address stands.
type role uint8

const (
	roleSampled role = iota + 1
	roleCallback
	roleCaller
)

func (r *Reader) push(ctx context.Context, t *tick, addr uint64, role role) (err error) {
	key := identity.Key{Space: uint64(role), Addr: addr}
	e := r.answers.Get(key)
	if e == nil || t.time >= e.Value.until {
		e, err = r.resolve(ctx, t, key, e)
		if err != nil {
			return err
		}
	}
	s := &r.sample
	r.ids = append(r.ids[:len(s.Stack)], e.ID)
	s.Stack = append(s.Stack, e.Value.Location)
	return nil
}

// resolve looks an address up anew, and returns old if that is still the answer.
func (r *Reader) resolve(ctx context.Context, t *tick, key identity.Key, old *identity.Entry[answer]) (_ *identity.Entry[answer], err error) {
	addr, role := key.Addr, role(key.Space)
	f, lib := r.find(addr, role == roleCaller, t.time)
	if lib == nil && !f.named() && role == roleCaller && t.state == stateGC {
		if moving, ok := r.heap.findMoving(addr, t.time); ok {
			f = moving
			f.until = 0
		}
	}
	if old != nil {
		old.Value.until = f.until
		if old.Value.library == lib && (lib != nil || old.Value.finding == f) {
			return old, nil
		}
		old.Value.until = 0 // in case it cannot be replaced
	}
	a := answer{finding: f, library: lib}
	if lib != nil {
		a.Location, err = r.nameNative(ctx, lib, addr, role)
	} else {
		a.Addr, a.Return = addr, role == roleCaller
		r.describe(&f, siteOf(addr, a.Return), nil, &a.Result)
	}
	if err != nil {
		return nil, err
	}
	return r.answers.Put(key, a), nil
}

// nameNative names an address in a library. Among the callers, V8 gives the
// native function that JavaScript called by its entry, not by a return address.
func (r *Reader) nameNative(ctx context.Context, lib *library, addr uint64, role role) (at symbolize.Location, err error) {
	at.Addr = addr
	if at.Result, err = r.lookupNative(ctx, lib, addr, nil); err != nil || role == roleSampled {
		return at, err
	}
	if n := len(at.Frames); n > 0 && outerStart(&at) == addr {
		at.Frames = at.Frames[n-1:] // what is inlined at the entry is not what was running
	} else if role == roleCaller {
		at.Return = true
		at.Result, err = r.lookupNative(ctx, lib, addr-1, nil)
	}
	return at, err
}
