package symbolize

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/symreplay/symreplay/elfsym"
	"github.com/symreplay/symreplay/internal/read/mapfile"
	"github.com/symreplay/symreplay/unwind"
)

// fileRef is a FileID with what was last learnt of it. Several share one
// binaryFile if they share a build ID, but each has its own misses, since a
// file that is not at one path may be at another.
type fileRef struct {
	files      *Files
	id         FileID
	file       atomic.Pointer[binaryFile] // perhaps dropped since
	miss       atomic.Pointer[fileMiss]   // perhaps expired since
	unverified atomic.Bool
}

// fileMiss says why a file does not serve.
type fileMiss struct {
	reason  Reason
	err     error
	expires time.Time
}

func (m *fileMiss) holds() bool { return m != nil && time.Until(m.expires) > 0 }

func (f *Files) newMiss(err error) *fileMiss {
	return &fileMiss{reasonFor(err), err, time.Now().Add(f.settings.MissTTL)}
}

// Lookup names a file offset.
func (r *fileRef) Lookup(ctx context.Context, q Query) (res Result, err error) {
	if err := ctx.Err(); err != nil {
		return res, err
	}
	err = r.lookup(ctx, q.site(), nil, q.Buf, &res)
	return res, err
}

// lookup fills res for a file offset. m, if not nil, is the mapping that the
// file must fit.
func (r *fileRef) lookup(ctx context.Context, offset uint64, m *Mapping, buf []Frame, res *Result) error {
	p, err := r.pin(ctx, m)
	if err != nil {
		return err
	}
	r.lookupPinned(&p, offset, buf, res)
	p.release()
	return nil
}

func (r *fileRef) lookupPinned(p *pinnedFile, offset uint64, buf []Frame, res *Result) {
	if p.ok() {
		p.file.lookup(offset, buf, res)
		if p.file.intact() != nil || res.Reason == ReasonBadFile && errors.Is(res.Err, mapfile.ErrFault) {
			p.miss = r.spoil(p.file)
			p.release()
		}
	}
	if p.miss != nil {
		res.Frames, res.Flags, res.Region = buf[:0], 0, ""
		res.Reason, res.Err = p.miss.reason, p.miss.err
	}
	r.describe(offset, res)
	r.files.counts.add(res.Reason, p.waited)
}

func (r *fileRef) describe(offset uint64, res *Result) {
	res.Origin, res.Module, res.Offset = OriginNative, r.id.Path, offset
	if res.Module == "" {
		res.Module = r.id.BuildID
	}
}

// spoil drops a file that changed under its mapping.
func (r *fileRef) spoil(b *binaryFile) *fileMiss {
	miss := r.files.newMiss(badFileError{fmt.Errorf("%s: %w", b.name, mapfile.ErrFault)})
	r.miss.Store(miss)
	r.files.drop(b)
	return miss
}

// pinnedFile is a file that stays mapped until release, or the reason for none.
type pinnedFile struct {
	file   *binaryFile
	miss   *fileMiss
	ticket mapfile.Ticket
	waited bool // for a load
}

func (p *pinnedFile) ok() bool             { return p.file != nil }
func (p *pinnedFile) elf() *elfsym.File    { return p.file.elf }
func (p *pinnedFile) table() *unwind.Table { return p.file.unwindTable() }

// release may be called for a miss too.
func (p *pinnedFile) release() {
	b := p.file
	if b == nil {
		return
	}
	p.file = nil
	grown := b.outgrewCharge()
	b.gate.Leave(p.ticket)
	if grown {
		b.files.makeRoom(b)
	}
}

// pin loads the file if need be. m, if not nil, is the mapping that it must
// fit. The error is ctx's.
func (r *fileRef) pin(ctx context.Context, m *Mapping) (pinnedFile, error) {
	p, known := r.tryPin()
	if !known {
		var err error
		if p, err = r.await(ctx); err != nil {
			return p, err
		}
	}
	if !p.ok() {
		return p, nil
	}
	p.file.touch()
	if r.id.BuildID != "" {
		return p, nil
	}
	if m != nil && !p.file.layout.fits(m) {
		p.miss = p.file.misfit
		p.release()
	} else if !r.unverified.Load() {
		r.unverified.Store(true)
	}
	return p, nil
}

// known reports whether pin would be likely to answer without a load.
func (r *fileRef) known() bool {
	b := r.file.Load()
	return b != nil && !b.gate.Closed() || r.miss.Load().holds()
}

// tryPin answers from what the ref already knows.
func (r *fileRef) tryPin() (p pinnedFile, known bool) {
	if b := r.file.Load(); b != nil && !b.gate.Closed() {
		if ticket, ok := b.gate.Enter(); ok {
			return pinnedFile{file: b, ticket: ticket}, true
		}
	}
	if miss := r.miss.Load(); miss.holds() {
		return pinnedFile{miss: miss}, true
	}
	return p, false
}
