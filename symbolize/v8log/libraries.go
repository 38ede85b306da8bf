package v8log

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"sort"
	"sync"

	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/segments"
	"github.com/symreplay/symreplay/symbolize"
)

// maxLibraries bounds the cost of keeping them in order. Processes have hundreds.
const maxLibraries = 1 << 14

// libraries holds the binaries that were mapped when logging began.
type libraries struct {
	process *symbolize.Process
	root    string
	// trust says that the caller's own Files decide which file is right.
	trust bool
	// byMapping says that a line's start may be that of the mapping, as it is in
	// node 8. Later it is where offset 0 of the file would be.
	byMapping bool
	list      []*library // in order of address, without overlap
	lines     int
}

type library struct {
	path       string
	start, end uint64
	// holdsCode says that the log puts code here, other than embedded builtins.
	holdsCode bool

	mapped sync.Once
	reason symbolize.Reason // why it cannot be asked
	err    error
	// noOffset says that neither the log nor the file gave the mapping's offset.
	noOffset bool
}

// add takes one line, and reports false past the limit. A binary has a line for
// each executable mapping, all with one start.
func (ls *libraries) add(path string, start, end uint64) bool {
	if ls.lines++; ls.lines > maxLibraries {
		return false
	}
	i := sort.Search(len(ls.list), func(i int) bool { return ls.list[i].end > start })
	j := sort.Search(len(ls.list), func(i int) bool { return ls.list[i].start >= end })
	if i < j && ls.list[i].start == start && ls.list[i].path == path {
		end = max(end, ls.list[i].end)
	}
	lib := &library{path: path, start: start, end: end}
	ls.list = slices.Replace(ls.list, i, j, lib)
	return true
}

func (ls *libraries) at(addr uint64) *library {
	i := sort.Search(len(ls.list), func(i int) bool { return ls.list[i].end > addr })
	if i < len(ls.list) && ls.list[i].start <= addr {
		return ls.list[i]
	}
	return nil
}

func (ls *libraries) lookup(ctx context.Context, lib *library, addr uint64, buf []symbolize.Frame) (symbolize.Result, error) {
	lib.mapped.Do(func() { ls.place(context.WithoutCancel(ctx), lib) })
	if lib.reason != "" {
		return symbolize.Result{Reason: lib.reason, Err: lib.err, Origin: symbolize.OriginNative, Module: lib.path}, nil
	}
	res, err := ls.process.Lookup(ctx, symbolize.Query{Addr: addr, Buf: buf})
	if lib.noOffset {
		res.Mapping, res.Offset = nil, 0 // or a later reader would trust them
	}
	return res, err
}

// place maps a library, if its file could have given its line. The log has no
// build IDs, and is often read on a machine with another node at the same path.
// A file that cannot be read is mapped too, for the lookup to explain.
func (ls *libraries) place(ctx context.Context, lib *library) {
	m := symbolize.Mapping{Start: lib.start, End: lib.end, File: symbolize.FileID{Path: lib.path}}
	code := segments.Code(ctx, ls.root, m.File)
	offset, fits := ls.offsetOf(code, lib.end-lib.start)
	switch {
	case !fits && len(code) > 0 && !ls.trust:
		lib.reason = symbolize.ReasonWrongBuild
		lib.err = fmt.Errorf("%s: its code has another size than the log gives: %w", lib.path, symbolize.ErrWrongBuild)
	case !fits && ls.trust && ls.byMapping:
		lib.reason = symbolize.ReasonNoFile
		lib.err = fmt.Errorf("%s: this log has no file offsets, so the file must be at its path: %w", lib.path, fs.ErrNotExist)
	default:
		m.Offset, lib.noOffset = offset, !fits && ls.byMapping
		ls.process.Map(0, m)
	}
}

// offsetOf returns the file offset at the start of a line that spans size bytes.
func (ls *libraries) offsetOf(code []elffile.Segment, size uint64) (offset uint64, fits bool) {
	for _, page := range [...]uint64{4 << 10, 16 << 10, 64 << 10} {
		for _, s := range code {
			start, end := s.Offset&^(page-1), (s.Offset+s.FileSize+page-1)&^(page-1)
			if end == size {
				return 0, true
			}
			if ls.byMapping && end-start == size {
				return start, true
			}
		}
	}
	return 0, false
}
