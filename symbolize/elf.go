package symbolize

import (
	"context"
	"path/filepath"
	"unsafe"

	"github.com/symreplay/symreplay/elfsym"
	"github.com/symreplay/symreplay/internal/settings"
)

// ELF is a Resolver over the ELF virtual addresses of one file, as nm prints
// them. A Query's Time is ignored.
type ELF struct {
	file  *elfsym.File
	path  string
	found *foundFiles // nil without WithFinder
}

// OpenELF opens an executable, a shared library or a debug file. Its separate
// debug file is looked for beside it and in /usr/lib/debug, below [WithRoot]
// first; one of another build is refused with a warning. Files are mapped, and
// only their headers are read before the first lookup.
func OpenELF(path string, opts ...Option) (*ELF, error) {
	s := settings.Apply(opts)
	options := []elfsym.Option{elfsym.WithWarnings(s.Warn)}
	if s.NoLines {
		options = append(options, elfsym.WithoutLines())
	}
	if s.Root != "" {
		const debugDir = "/usr/lib/debug"
		root, err := filepath.Abs(s.Root)
		if err != nil {
			return nil, err
		}
		options = append(options, elfsym.WithDebugDirs(filepath.Join(root, debugDir), debugDir))
	}
	var found *foundFiles
	if finder, ok := s.Finder.(Finder); ok {
		found = &foundFiles{finder: finder}
		options = append(options, elfsym.WithDebugFiles(found.supply))
	}
	f, err := elfsym.Open(path, options...)
	if err != nil {
		found.close()
		return nil, err
	}
	return &ELF{f, path, found}, nil
}

// Lookup names an ELF virtual address. After the first lookup in a function it
// takes no lock, and allocates nothing if q.Buf has room.
func (e *ELF) Lookup(ctx context.Context, q Query) (res Result, err error) {
	if err := ctx.Err(); err != nil {
		return res, err
	}
	if ticket, held := e.found.hold(); held {
		defer e.found.gate.Leave(ticket)
	}
	addr := q.site()
	lookupELF(e.file, addr, q.Buf, &res)
	res.Module = e.path
	res.Offset, _ = e.file.AddrToOffset(addr)
	return res, nil
}

// Offsets returns a Resolver over the same file's offsets, which are what a
// process's mappings give. Closing e closes it too.
func (e *ELF) Offsets() Resolver { return elfOffsets{e} }

// BuildID returns the file's GNU build ID in lower-case hexadecimal, or "".
func (e *ELF) BuildID() string { return e.file.BuildID() }

// Close unmaps the file once the lookups in progress have returned. Later
// lookups miss.
func (e *ELF) Close() error {
	defer e.found.close()
	return e.file.Close()
}

type elfOffsets struct{ elf *ELF }

func (o elfOffsets) Lookup(ctx context.Context, q Query) (res Result, err error) {
	if err := ctx.Err(); err != nil {
		return res, err
	}
	if ticket, held := o.elf.found.hold(); held {
		defer o.elf.found.gate.Leave(ticket)
	}
	lookupELFOffset(o.elf.file, q.site(), q.Buf, &res)
	res.Module = o.elf.path
	return res, nil
}

// lookupELF sets what f knows of an ELF virtual address: Frames, Reason, Flags,
// Origin, Region and Err.
func lookupELF(f *elfsym.File, vaddr uint64, buf []Frame, res *Result) {
	// The two Frames have one layout, which a test holds, so elfsym writes
	// straight into the caller's buffer. Copying was a third of a warm lookup.
	found := f.Lookup(vaddr, *(*[]elfsym.Frame)(unsafe.Pointer(&buf)))
	res.Frames, res.Origin = *(*[]Frame)(unsafe.Pointer(&found.Frames)), OriginNative
	for i := range res.Frames {
		res.Frames[i].Tier = ""
	}
	res.Reason, res.Region, res.Err = Reason(found.Reason), found.Region, found.Err
	if found.SizeInferred {
		res.Flags |= FlagSizeInferred
	}
}

// lookupELFOffset is lookupELF for a file offset. It also sets Offset, and gives
// the function's Start as a file offset.
func lookupELFOffset(f *elfsym.File, offset uint64, buf []Frame, res *Result) {
	res.Offset = offset
	vaddr, ok := f.OffsetToAddr(offset)
	if !ok {
		res.Frames, res.Reason, res.Origin = buf[:0], ReasonUnmapped, OriginNative
		return
	}
	lookupELF(f, vaddr, buf, res)
	if n := len(res.Frames); n > 0 && res.Frames[n-1].Start != 0 {
		outer := &res.Frames[n-1]
		outer.Start, _ = f.AddrToOffset(outer.Start)
	}
}
