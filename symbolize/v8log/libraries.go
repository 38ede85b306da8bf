package v8log

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"slices"
	"sort"
	"sync"

	"github.com/symreplay/symreplay/internal/elffile"
	"github.com/symreplay/symreplay/internal/mapfile"
	"github.com/symreplay/symreplay/symbolize"
)

// maxLibraries bounds the cost of keeping them in order. Processes have hundreds.
const maxLibraries = 1 << 14

// libraries holds the binaries that were mapped when logging began.
type libraries struct {
	process *symbolize.Process
	// finder is nil where the caller's own Files decide which file is right.
	finder symbolize.Finder
	list   []*library // in order of address, without overlap
	lines  int
}

type library struct {
	path       string
	start, end uint64 // start is where offset 0 of the file would be

	checked    sync.Once
	wrongBuild error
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
	ls.process.Map(0, symbolize.Mapping{Start: start, End: end, File: symbolize.FileID{Path: path}})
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
	lib.checked.Do(func() { lib.wrongBuild = ls.check(context.WithoutCancel(ctx), lib) })
	if lib.wrongBuild != nil {
		return symbolize.Result{
			Reason: symbolize.ReasonWrongBuild, Err: lib.wrongBuild,
			Origin: symbolize.OriginNative, Module: lib.path, Offset: addr - lib.start,
		}, nil
	}
	return ls.process.Lookup(ctx, symbolize.Query{Addr: addr, Buf: buf})
}

// check compares where the file's code ends with where the log says it did. The
// log has no build IDs, and is often read on a machine with another node at the
// same path. A file that cannot be checked is left to the lookup to explain.
func (ls *libraries) check(ctx context.Context, lib *library) error {
	if ls.finder == nil {
		return nil
	}
	source, err := ls.finder.Find(ctx, symbolize.FileID{Path: lib.path}, symbolize.KindBinary)
	if err != nil || source.File == nil {
		return nil
	}
	defer func() { _ = source.File.Close() }()
	end, err := codeEnd(source.File)
	if err != nil || end == 0 {
		return nil
	}
	for _, page := range [...]uint64{4 << 10, 16 << 10, 64 << 10} {
		if (end+page-1)&^(page-1) == lib.end-lib.start {
			return nil
		}
	}
	return fmt.Errorf("%s: its code ends at offset %#x, but that of the file that ran at %#x: %w",
		lib.path, end, lib.end-lib.start, symbolize.ErrWrongBuild)
}

// codeEnd returns the file offset at which a binary's last executable segment ends.
func codeEnd(file *os.File) (end uint64, err error) {
	mapped, err := mapfile.Map(file)
	if err != nil {
		return 0, err
	}
	defer func() { _ = mapped.Close() }()
	defer mapfile.Recover(mapfile.Guard(), &err)
	f, err := elffile.Parse(file.Name(), mapped.Data)
	if err != nil {
		return 0, err
	}
	for _, s := range f.Segments {
		if s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 && s.FileSize > 0 {
			end = max(end, s.Offset+s.FileSize)
		}
	}
	return end, nil
}
