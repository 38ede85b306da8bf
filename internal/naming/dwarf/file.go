package dwarf

import (
	"fmt"
	"iter"
	"slices"
	"unsafe"

	"github.com/symreplay/symreplay/internal/object"
)

// A file holds the sections and units of the main file, of dwz's second one, or
// of a file of split DWARF.
type file struct {
	d      *Data
	object *object.Object
	sections
	isSplit, isPackage bool

	// A file can have several sections of units. Each of the others is a part: a
	// file of its own, which shares the rest of the whole one's sections.
	whole    *file
	allParts []*file
	keyed    map[unitKey]*unit // of all parts

	units        map[int]*unit // by offset
	chain        []*unit       // the first units of the section, in order
	chainEnded   bool
	abbrevTables map[abbrevKey]*abbrevTable
	names        map[int]label // of each entry that has been named
	specials     map[specialKey]*specialOpcodes
}

type sections struct {
	info, abbrev, line, str, lineStr, strOffsets, addr, ranges, rnglists, aranges *section

	unitIndex, typeIndex *section // of a package
}

func (d *Data) newFile(o *object.Object, isSplit bool) *file {
	f := &file{d: d, object: o, isSplit: isSplit}
	f.whole = f
	d.tableLimit.Add(tablesPerByte * int64(len(o.Bytes)))
	add := func(name string) *section { return f.newSection(name, o.Section(name)) }
	f.info, f.abbrev = add(f.nameOf(".debug_info")), add(f.nameOf(".debug_abbrev"))
	f.str, f.strOffsets = add(f.nameOf(".debug_str")), add(f.nameOf(".debug_str_offsets"))
	f.lineStr, f.rnglists = add(".debug_line_str"), add(f.nameOf(".debug_rnglists"))
	if !isSplit {
		f.line, f.addr, f.ranges, f.aranges = add(".debug_line"), add(".debug_addr"), add(".debug_ranges"), add(".debug_aranges")
		return f
	}
	// What needs relocating stays in the main file (7.3.2).
	f.line, f.addr, f.ranges = d.main.line, d.main.addr, d.main.ranges
	f.unitIndex, f.typeIndex = add(".debug_cu_index"), add(".debug_tu_index")
	f.isPackage = f.unitIndex.header != nil
	if f.rnglists.header == nil {
		f.rnglists = d.main.rnglists
	}
	return f
}

// nameOf returns what the file calls a section.
func (f *file) nameOf(section string) string {
	if f.isSplit {
		return section + ".dwo"
	}
	return section
}

// parts returns f, and a file for each further section of units. DWARF 4 keeps
// type units in .debug_types, and in a .dwo file GCC gives each a section.
func (f *file) parts() []*file {
	if f.allParts != nil {
		return f.allParts
	}
	f.allParts = []*file{f}
	info, types := f.info.name, f.nameOf(".debug_types")
	for i := range f.object.Sections {
		s := &f.object.Sections[i]
		if s == f.info.header || s.Name != info && s.Name != types || !f.d.fits(0) {
			continue
		}
		part := file{d: f.d, object: f.object, sections: f.sections, isSplit: f.isSplit, isPackage: f.isPackage, whole: f}
		part.info = f.newSection(s.Name, s)
		f.allParts = append(f.allParts, &part)
		f.d.hold(int(unsafe.Sizeof(part)))
	}
	return f.allParts
}

// unit returns the unit that starts at an offset, without reading it.
func (f *file) unit(off int) *unit {
	if u := lookUp(f.d, &f.units, off); u != nil {
		return u
	}
	return keep(f.d, &f.units, off, &unit{file: f, off: off}, int(unsafe.Sizeof(unit{})))
}

// unitsFrom yields the units in the order of the section, with their numbers.
func (f *file) unitsFrom(first int) iter.Seq2[int, *unit] {
	return func(yield func(int, *unit) bool) {
		for n := first; ; n++ {
			chain := f.chainUntil(func() bool { return n < len(f.chain) })
			if n >= len(chain) || !yield(n, chain[n]) {
				return
			}
		}
	}
}

// chainUntil returns the chain once it is long enough, or has ended.
func (f *file) chainUntil(enough func() bool) []*unit {
	f.d.chaining.Lock()
	defer f.d.chaining.Unlock()
	for !enough() && f.extendChain() {
	}
	return f.chain
}

// extendChain finds the next unit, and reports whether there is one.
func (f *file) extendChain() bool {
	if f.chainEnded || !f.d.fits(len(f.chain)) {
		return false
	}
	next, resume := 0, 1
	if n := len(f.chain); n > 0 {
		next, resume = f.chain[n-1].end, f.chain[n-1].first
	}
	if len(f.info.upTo(uint64(next)+1)) == next {
		f.chainEnded = true
		return false
	}
	if !f.unit(next).readHeader() {
		// This header is damaged, or the length in the one before it.
		next = f.findHeader(resume)
		if next < 0 {
			f.chainEnded = true
			return false
		}
	}
	f.chain = append(f.chain, f.unit(next))
	return true
}

// findHeader returns the first offset from off on at which a unit seems to
// start, or -1. It wants a valid header, and after the unit
// another valid header or the end.
func (f *file) findHeader(off int) int {
	data := f.info.upTo(^uint64(0))
	for ; off+minHeader <= len(data) && f.d.spend(1) == nil; off++ {
		// Most offsets fail on the version, after a length of either size.
		if at := data[off:]; !isVersion(at[4:]) && (at[0] != 0xff || len(at) <= 14 || !isVersion(at[12:])) {
			continue
		}
		h, err := f.parseHeader(off)
		if err != nil || int(h.enc.addrSize) != f.object.AddrSize {
			continue
		}
		if _, err := f.parseHeader(h.end); err != nil && h.end != len(data) {
			continue
		}
		if f.unit(off).readHeader() {
			return off
		}
	}
	return -1
}

func isVersion(b []byte) bool { return b[0]&b[1] == 0 && 2 <= b[0]|b[1] && b[0]|b[1] <= 5 }

// unitHolding returns the open unit among whose entries an offset lies.
func (f *file) unitHolding(off uint64) (*unit, error) {
	chain := f.chainUntil(func() bool { return len(f.chain) > 0 && off < uint64(f.chain[len(f.chain)-1].end) })
	i, _ := slices.BinarySearchFunc(chain, off, func(u *unit, off uint64) int {
		if uint64(u.off) <= off {
			return -1
		}
		return 1
	})
	if i == 0 || !chain[i-1].holds(off) || !chain[i-1].open() {
		return nil, fmt.Errorf("a reference to offset %#x of .debug_info in %s leads to no readable unit", off, f.object.Name)
	}
	return chain[i-1], nil
}
