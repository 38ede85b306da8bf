package dwarf

import (
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/symreplay/symreplay/internal/object"
)

// maxWarnings is how many causes of damage one Data reports.
const maxWarnings = 20

// Data is the DWARF of one binary. It is safe for concurrent use. It borrows
// the file's bytes, but no string that it returns does.
type Data struct {
	tiles  directory
	texts  texts
	size   atomic.Int64
	code   spans // where the binary has instructions
	config Config

	mu          sync.Mutex // guards the rest, and all that is not published atomically
	main, alt   *file
	split       map[string]*file // by path, and the package by ""; nil if it is missing
	sections    []*section       // of all files
	listed      *unitIndex       // from .debug_aranges
	scanned     unitIndex        // from the units themselves
	claims      []interval       // behind scanned
	defined     *definitions     // of all units
	credit      int64            // see spend
	tableLimit  int64            // see fits
	inflated    int64            // the part of size that is sections
	full        bool
	warned      map[string]bool
	pending     []error
	scratch     scratch
	libraryZlib bool // for BenchmarkInflaters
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

// Config says where the DWARF of one binary is.
type Config struct {
	Main *object.Object
	// Supplement is the second file that dwz made, or nil.
	Supplement *object.Object
	// Split reads the .dwo file at a path that Main names into memory, and Package
	// opens the .dwp file. Either may be nil. A lookup calls them, and holds a lock.
	Split   func(path string) (*object.Object, error)
	Package func() (*object.Object, error)
	Linker  Linker
	// Warn is told once of each cause of damage that lookups come upon.
	Warn func(error)
}

// New returns the DWARF of c.Main, or nil if it has none that can be used. It reads
// section headers only.
func New(c Config) *Data {
	if c.Main.Section(".debug_info") == nil {
		return nil
	}
	d := &Data{config: c, credit: initialCredit, tableLimit: freeTables, split: map[string]*file{}}
	d.main = d.newFile(c.Main, false)
	if c.Supplement != nil {
		d.alt = d.newFile(c.Supplement, false)
	}
	var code []interval
	for _, s := range c.Main.Sections {
		if s.Code && s.Addr < s.Addr+s.Size {
			code = append(code, interval{lo: s.Addr, hi: s.Addr + s.Size})
		}
	}
	if len(code) == 0 {
		return nil
	}
	d.code = d.flatten(code)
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
	for _, s := range d.sections {
		s.close()
	}
}

// unlock gives up d.mu and then delivers warnings, so that warn may look up.
func (d *Data) unlock() {
	pending := d.pending
	d.pending = nil
	d.mu.Unlock()
	for _, err := range pending {
		d.config.Warn(err)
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
		err = fmt.Errorf("DWARF is damaged or missing in more than %d places; the rest are not reported", maxWarnings)
	}
	d.pending = append(d.pending, fmt.Errorf("%s: %w", f.object.Name, err))
}
