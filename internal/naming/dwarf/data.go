package dwarf

import (
	"debug/elf"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

// maxWarnings is how many causes of damage one Data reports.
const maxWarnings = 20

// Data is the DWARF of one ELF file. It is safe for concurrent use. It borrows
// the file's bytes, but no string that it returns does.
type Data struct {
	tiles directory
	texts texts
	size  atomic.Int64
	code  spans // where the ELF file has instructions
	warn  func(error)

	mu         sync.Mutex // guards the rest, and all that is not published atomically
	main, alt  *file
	listed     *unitIndex // from .debug_aranges
	scanned    unitIndex  // from the units themselves
	claims     []interval // behind scanned
	credit     int64      // see spend
	tableLimit int64      // see fits
	inflated   int64      // the part of size that is sections
	full       bool
	warned     map[string]bool
	pending    []error
	scratch    scratch
}

// scratch is room that is reused from one table to the next.
type scratch struct {
	flattener
	intervals []interval
	calls     []callSite
	open      []int32
	abbrevs   []abbrev
	attrs     []attrSpec
	blocks    []lineState
	files     []uint32
	rows      rowBuffer
	lines     []line
	scopes    []scope
	merged    []row
	sizes     formSizes
	sizesFor  encoding
}

// New returns the DWARF of main, or nil if it has none that can be used. alt is
// the second file that dwz made, or nil. Each cause of damage that lookups come
// upon is passed to warn, once; warn may be nil. New reads section headers only.
func New(main, alt *elffile.File, warn func(error)) *Data {
	if main.Section(".debug_info") == nil {
		return nil
	}
	if warn == nil {
		warn = func(error) {}
	}
	if main.Type == elf.ET_REL {
		warn(fmt.Errorf("%s: no lines: the DWARF of an object file needs relocating, which is not supported", main.Name))
		return nil
	}
	d := &Data{warn: warn, credit: initialCredit, tableLimit: freeTables}
	d.main = newFile(d, main)
	if alt != nil {
		d.alt = newFile(d, alt)
	}
	var code []interval
	for i := range main.Sections {
		if s := &main.Sections[i]; s.IsCode() && s.Addr < s.Addr+s.Size {
			code = append(code, interval{lo: s.Addr, hi: s.Addr + s.Size})
		}
	}
	if d.code = d.flatten(code); len(code) == 0 {
		return nil
	}
	d.tiles = newDirectory(d.code.starts[len(d.code.starts)-1] - d.code.starts[0])
	d.hold(int(unsafe.Sizeof(*d)) + 8*len(d.tiles))
	return d
}

// Size returns about how many bytes d holds, inflated sections included. It is
// one atomic load.
func (d *Data) Size() int64 { return d.size.Load() }

// Close frees the inflated sections at once, where the garbage collector would
// do so late. Lookups must have ended, and none may follow.
func (d *Data) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, f := range []*file{d.main, d.alt} {
		if f != nil {
			for _, s := range f.sections {
				s.close()
			}
		}
	}
}

// unlock gives up d.mu and then delivers warnings, so that warn may look up.
func (d *Data) unlock() {
	pending := d.pending
	d.pending = nil
	d.mu.Unlock()
	for _, err := range pending {
		d.warn(err)
	}
}

// report queues a warning about f, unless it was given before.
func (f *file) report(err error) {
	d := f.d
	if len(d.warned) > maxWarnings || d.warned[err.Error()] {
		return
	}
	if d.warned == nil {
		d.warned = map[string]bool{}
	}
	d.warned[err.Error()] = true
	if len(d.warned) > maxWarnings {
		err = fmt.Errorf("DWARF is damaged in more than %d places; the rest are not reported", maxWarnings)
	}
	d.pending = append(d.pending, fmt.Errorf("%s: %w", f.elf.Name, err))
}
