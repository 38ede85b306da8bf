package perfdata

import (
	"context"
	"errors"
	"slices"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/symbolize"
)

var errGuest = errors.New("the code of a guest or a hypervisor is not named")

// name names b.links.
func (b *batch) name(ctx context.Context, d *draft) (stack []symbolize.Location, ids []symbolize.LocationID, err error) {
	stack, ids = extend(&b.locations, len(b.links)), extend(&b.ids, len(b.links))
	for i, l := range b.links {
		at := &stack[i]
		at.Addr, at.Return, at.Method = l.Addr&^d.thumbBit, l.Return, l.method
	}
	for first, end := 0, 1; first < len(stack); first, end = end, end+1 {
		mode := b.links[first].Mode
		for end < len(stack) && b.links[end].Mode == mode {
			end++
		}
		if err := b.nameRun(ctx, d, mode, stack[first:end], ids[first:end]); err != nil {
			return nil, nil, err
		}
	}
	for i, l := range b.links {
		at := &stack[i]
		if b.embedded != nil {
			q := symbolize.Query{Addr: at.Addr, Return: at.Return, Buf: extend(&b.frames, 1)}
			if b.embedded(d.PID, q, &at.Result) {
				ids[i] = 0
			}
		}
		at.Addr = l.Addr
		if d.doubt != 0 && inUser(l.Link) && len(at.Frames) > 0 {
			ids[i], at.Flags = 0, at.Flags|d.doubt
		}
		if l.inferred {
			inferCaller(at, &ids[i])
		}
	}
	return stack, ids, nil
}

// nameRun names the addresses of one mode.
func (b *batch) nameRun(ctx context.Context, d *draft, mode perffile.Mode, stack []symbolize.Location, ids []symbolize.LocationID) error {
	switch {
	case mode == perffile.ModeKernel:
		return b.namer.NameKernel(ctx, b.kernel, d.Time, stack, ids, &b.frames)
	case mode == perffile.ModeUser && d.need == needChecking:
		return b.namer.NameChain(ctx, d.space, d.Time, stack, ids, &b.frames)
	case mode == perffile.ModeUser || mode == perffile.ModeUnknown:
		return b.namer.Name(ctx, d.space, d.Time, stack, ids, &b.frames)
	}
	for i := range stack {
		ids[i], stack[i].Result = 0, symbolize.Result{Reason: symbolize.ReasonNoFile, Module: "[guest]", Err: errGuest}
	}
	return nil
}

func inferCaller(at *symbolize.Location, id *symbolize.LocationID) {
	at.Flags |= symbolize.FlagCallerInferred
	*id = id.Variant()
}

// extend returns n more elements of room, which hold old values.
func extend[T any](room *[]T, n int) []T {
	old := len(*room)
	if old+n > cap(*room) {
		*room, old = make([]T, 0, 2*(cap(*room)+n)), 0 // nothing need be copied
	}
	*room = (*room)[:old+n]
	return slices.Clip((*room)[old:])
}
