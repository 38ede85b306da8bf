package symbolize

import (
	"context"

	"github.com/symreplay/symreplay/internal/naming"
)

// LookupEach names a batch of virtual addresses, and calls visit with the index and
// the Result of each. It is several times as fast as a Lookup of each, since it goes
// in the order of the file's tables, on as many goroutines as [WithConcurrency] allows.
// To name a call by its return address, subtract 1 first.
//
// So visit is called in no set order, and from several goroutines at once. The Result
// and its Frames are overwritten once it returns. The error is ctx's, and then some
// addresses were not visited.
func (b *Binary) LookupEach(ctx context.Context, addrs []uint64, visit func(index int, res *Result)) error {
	if b.index != nil {
		return lookupInOrder(ctx, b, addrs, visit)
	}
	layout := b.names.Layout()
	b.binary.LookupEach(addrs, b.workers, func() naming.Visitor {
		var res Result
		return func(index int, found *naming.Result) bool {
			if ctx.Err() != nil {
				return false
			}
			buf := res.Frames
			res = Result{Module: b.path}
			res.setNative(found, buf, layout, addrs[index])
			visit(index, &res)
			return true
		}
	})
	return ctx.Err()
}

// LookupEach is Binary.LookupEach for file offsets.
func (o binaryOffsets) LookupEach(ctx context.Context, offsets []uint64, visit func(index int, res *Result)) error {
	layout, addrs := o.binary.names.Layout(), make([]uint64, len(offsets))
	for i, offset := range offsets {
		addrs[i], _ = layout.OffsetToAddr(offset)
	}
	return o.binary.LookupEach(ctx, addrs, func(i int, res *Result) {
		if _, mapped := layout.OffsetToAddr(offsets[i]); mapped {
			res.setOffset(layout, offsets[i])
		} else {
			*res, _ = o.Lookup(context.WithoutCancel(ctx), Query{Addr: offsets[i]}) // it only says why
		}
		visit(i, res)
	})
}

// lookupInOrder is LookupEach for an index, which has nothing to decode.
func lookupInOrder(ctx context.Context, b *Binary, addrs []uint64, visit func(int, *Result)) (err error) {
	var res Result
	for i, addr := range addrs {
		res, err = b.Lookup(ctx, Query{Addr: addr, Buf: res.Frames})
		if err != nil {
			return err
		}
		visit(i, &res)
	}
	return nil
}
