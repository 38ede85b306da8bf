package symbolize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/object"
	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// fileRef is the Resolver of one file of a Files.
type fileRef struct {
	files *Files
	id    FileID
	inode uint64
	// mapping, if not nil, is what the file must fit.
	mapping *Mapping
	entry   atomic.Pointer[fileEntry] // perhaps dropped since
}

// Lookup names a file offset.
func (r *fileRef) Lookup(ctx context.Context, q Query) (res Result, err error) {
	if err := ctx.Err(); err != nil {
		return res, err
	}
	pin, err := r.pin(ctx)
	if err != nil {
		return res, err
	}
	r.name(&pin, q.site(), q.Buf, &res)
	pin.Release()
	return res, nil
}

// name fills res for a file offset.
func (r *fileRef) name(pin *filePin, offset uint64, buf []Frame, res *Result) {
	if pin.Err == nil {
		nameOffset(pin.Value.names, offset, buf, res)
		if res.Reason == ReasonBadFile && errors.Is(res.Err, mapfile.ErrFault) {
			r.invalidate(pin, res.Err)
		}
	}
	if pin.Err != nil {
		*res = Result{Frames: buf[:0], Reason: reasonFor(pin.Err), Err: pin.Err}
	}
	r.describe(offset, res)
	r.files.counts.add(res.Reason, pin.Waited)
}

func (r *fileRef) describe(offset uint64, res *Result) {
	res.Origin, res.Module, res.Offset = OriginNative, cmp.Or(r.id.Path, r.id.BuildID), offset
}

// reasonFor gives the reason for a file that could not be loaded.
func reasonFor(err error) Reason {
	if _, bad := errors.AsType[object.ContentError](err); bad {
		return ReasonBadFile
	}
	if errors.Is(err, ErrWrongBuild) {
		return ReasonWrongBuild
	}
	return ReasonNoFile
}

// invalidate drops a file that changed under its mapping.
func (r *fileRef) invalidate(pin *filePin, err error) {
	key, _ := r.key() // it has served before
	pin.Invalidate(key.clone(), object.BadContent(err))
}

func (r *fileRef) key() (fileKey, error) {
	buildID, err := locate.CanonicalID(r.id.BuildID)
	return fileKey{FileID{BuildID: buildID, Path: r.id.Path}, r.inode}, err
}

// clone is for a key that is kept: the caller's strings may be slices of a whole request.
func (k fileKey) clone() fileKey {
	k.BuildID, k.Path = strings.Clone(k.BuildID), strings.Clone(k.Path)
	return k
}

// pin loads the file if need be. The error is ctx's.
func (r *fileRef) pin(ctx context.Context) (filePin, error) {
	if pin, known := r.tryPin(); known {
		return pin, nil
	}
	key, _ := r.key() // tryPin has dealt with an error
	pin, err := r.files.cache.Get(ctx, key.clone())
	if err == nil {
		r.bind(&pin)
	}
	return pin, err
}

// tryPin answers from what is known without a load.
func (r *fileRef) tryPin() (pin filePin, known bool) {
	if e := r.entry.Load(); e != nil {
		if pin, ok := e.Pin(); ok {
			return pin, true
		}
	}
	key, err := r.key()
	if err != nil {
		return filePin{Err: err}, true
	}
	pin, known = r.files.cache.Peek(key)
	if known {
		r.bind(&pin)
	}
	return pin, known
}

// bind keeps a file for the next lookup, unless it cannot be the one that was mapped.
func (r *fileRef) bind(pin *filePin) {
	if pin.Err != nil {
		return
	}
	main := pin.Value.found.Main
	if m := r.mapping; m != nil && r.id.BuildID == "" && !locate.Fits(main, r.id.Path, locate.Extent{Start: m.Start, End: m.End, Offset: m.Offset}) {
		pin.Release()
		pin.Err = fmt.Errorf("%s: %w: its code does not fit the recorded mapping", main.Name, ErrWrongBuild)
		return
	}
	if r.id.BuildID == "" {
		r.files.noteUnverified(r.id.Path)
	}
	r.entry.Store(pin.Entry)
}
