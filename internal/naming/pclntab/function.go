package pclntab

import "sync/atomic"

// A Function is the code of one Go function. Its exported fields never change.
type Function struct {
	// Start is a virtual address. Size leaves out the padding.
	Start uint64
	Size  uint32

	// lines is set before hasLines is, when a line is first asked for. A pointer
	// would cost each new address another wait for memory.
	hasLines atomic.Bool
	lines    lineTable

	// Name is the function's own.
	Name   Name
	record record
}

// Name is a function's name as the runtime prints it, with "[...]" for type
// arguments, and as the table has it.
type Name struct{ Function, Symbol string }

// A Place is a line of a function, which may be inlined.
type Place struct {
	*Site
	File string
	Line int32
}

// A Site is a function, or one inlined call of it. It never changes.
type Site struct {
	Name
	// StartLine is that of the func keyword, or zero before Go 1.20.
	StartLine int32
	// Caller is where the function was inlined. Its Site is nil if it was not.
	Caller Place

	// file is the name of the unit's file with fileIndex, which most of the Site's rows are in.
	file      string
	fileIndex int32
}

// A lineTable holds the rows of one function. A large function has thousands of inlined
// calls, of which a profile meets few, so each is read when a lookup first needs it.
type lineTable struct {
	shift uint8
	rows  []row
	// index has the first row of each stretch of 1<<shift bytes, which is some four rows.
	index []uint32
	// sites holds the function itself, and then the nodes of its inline tree.
	sites []atomic.Pointer[Site]
}

// A row holds from the end of the one before it, up to an offset in the function.
type row struct {
	end  uint32
	line int32
	call int32 // an index into the inline tree, or -1
	file int32 // an index into the unit's files, or -1
}

// damagedSite stands in a lineTable for a call that cannot be read.
var damagedSite = new(Site)

func (fn *Function) covering(addr uint64) *Function {
	if fn == nil || addr-fn.Start >= uint64(fn.Size) {
		return nil
	}
	return fn
}

// rowAt returns the row that holds an offset in the function, or nil. A binary search
// would wait for memory at each step.
func (l *lineTable) rowAt(offset uint32) *row {
	stretch := offset >> (l.shift & 31)
	if uint64(stretch) >= uint64(len(l.index)) {
		return nil
	}
	for i := int(l.index[stretch]); i < len(l.rows); i++ {
		if l.rows[i].end > offset {
			return &l.rows[i]
		}
	}
	return nil
}

// At returns the innermost place at an address within a function. Its Site is nil if
// lines are not read, or are damaged. Asked again, it takes no lock and allocates nothing.
func (t *Table) At(fn *Function, addr uint64) Place {
	if place, known := t.KnownPlace(fn, addr); known {
		return place
	}
	r := t.linesOf(fn).rowAt(uint32(addr - fn.Start))
	if r == nil {
		return Place{}
	}
	var place Place
	t.decode(fn.Start, func(d *decoder) { place = d.place(fn, r, 0) })
	return place
}

// KnownPlace is At where that has nothing to decode. It never reads the file.
func (t *Table) KnownPlace(fn *Function, addr uint64) (place Place, known bool) {
	if !fn.hasLines.Load() {
		return place, !t.decoder.config.Lines
	}
	lines := &fn.lines
	r := lines.rowAt(uint32(addr - fn.Start))
	if r == nil {
		return place, true
	}
	site := lines.sites[r.call+1].Load()
	if site == nil || site == damagedSite {
		return place, site != nil
	}
	if r.file == site.fileIndex {
		return Place{site, site.file, r.line}, true
	}
	place = Place{Site: site, Line: r.line}
	if slot := t.decoder.fileSlot(fn, r.file); slot != nil {
		name := slot.Load()
		if name == nil {
			return Place{}, false
		}
		place.File = *name
	}
	return place, true
}

// linesOf returns a function's rows. There are none if they are damaged.
func (t *Table) linesOf(fn *Function) *lineTable {
	if !fn.hasLines.Load() {
		t.decode(fn.Start, func(d *decoder) {
			if !fn.hasLines.Load() {
				fn.lines = d.readLines(fn)
				fn.hasLines.Store(true)
			}
		})
	}
	return &fn.lines
}
