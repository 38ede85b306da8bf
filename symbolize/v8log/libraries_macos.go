package v8log

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/symreplay/symreplay/internal/object"
	"github.com/symreplay/symreplay/symbolize"
)

// On macOS a line bounds the section __text, and an address less the slide is the
// file's own.

// fromMacOS reports whether only macOS could have given the line.
func (l *extent) fromMacOS() bool { return l.slide != 0 || strings.HasSuffix(l.path, ".dylib") }

// slidTwice reports whether V8 added the slide twice, as that of node 20 and 22 does,
// and whether the line shows it. __text follows the load commands, at the start of a
// library or 4 GiB into an executable, and mostly only one reading puts it there.
func (l *extent) slidTwice(v version) (twice, shown bool) {
	const executable, commands = 1 << 32, 1 << 20
	plausible := func(addr uint64) bool { return addr < commands || addr-executable < commands }
	once, twice := plausible(l.start-l.slide), plausible(l.start-2*l.slide)
	if once != twice {
		return twice, true
	}
	return v.major != 0 && !v.before(11, 0) && v.before(13, 0), false
}

// stubsReach bounds how far after __text a library's stubs are looked for. libnode's
// take 39 KiB.
const stubsReach = 256 << 10

// extendToStubs has lib asked about the addresses just after it, unless the log puts
// something else there.
func (r *Reader) extendToStubs(lib *library, later []*library) {
	end := max(lib.end, lib.end+stubsReach)
	if len(later) > 0 {
		end = min(end, later[0].start)
	}
	if r.builtins.codeRange >= lib.end {
		end = min(end, r.builtins.codeRange)
	}
	if len(r.heap.code.Range(lib.end, end, 0)) == 0 {
		lib.end = end
	}
}

// placeMachO maps the code of the file, or of its slice, that has the line's __text.
// The log names neither a UUID nor a CPU.
func (ls *libraries) placeMachO(ctx context.Context, lib *library) {
	addr, size := lib.start-lib.slide, lib.loggedEnd-lib.start
	id := symbolize.FileID{Path: lib.path}
	isText := func(m symbolize.Mapping) bool { return m.Start == addr && m.End-m.Start == size }
	code, err := ls.files.CodeMappings(ctx, id, elf.EM_NONE)
	if errors.Is(err, object.ErrWhichSlice) {
		for _, machine := range object.SliceMachines {
			code, err = ls.files.CodeMappings(ctx, id, machine)
			if slices.ContainsFunc(code, isText) {
				break
			}
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && (strings.HasPrefix(lib.path, "/usr/lib/") || strings.HasPrefix(lib.path, "/System/")):
		lib.reason = symbolize.ReasonNoFile
		lib.err = fmt.Errorf("%w (since version 11, macOS keeps its libraries in the dyld shared cache, which is not read)", err)
	case err != nil: // for the lookup to explain
		ls.mapAt(symbolize.Mapping{Start: lib.start, End: lib.loggedEnd, File: id})
		lib.noOffset = true
	case !slices.ContainsFunc(code, isText):
		lib.refuse("its __text has another address or size than the log gives")
	default:
		for _, m := range code {
			m.Start, m.End = m.Start+lib.slide, m.End+lib.slide
			if lib.start <= m.Start && m.End <= lib.end {
				ls.mapAt(m)
			}
		}
	}
}
