package dwarf

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

// A file holds the sections and units of the main file, or of dwz's second one.
type file struct {
	d   *Data
	elf *elffile.File

	info, abbrev, line, str, lineStr, strOffsets, addr, ranges, rnglists, aranges *section

	sections     []*section
	units        map[int]*unit // by offset
	chain        []*unit       // the first units of .debug_info, in order
	chainEnded   bool
	abbrevTables map[abbrevKey]*abbrevTable
	names        map[int]label // of each entry that has been named
	specials     map[specialKey]*specialOpcodes
}

func newFile(d *Data, elf *elffile.File) *file {
	f := &file{
		d: d, elf: elf, units: map[int]*unit{}, names: map[int]label{},
		abbrevTables: map[abbrevKey]*abbrevTable{}, specials: map[specialKey]*specialOpcodes{},
	}
	d.tableLimit += tablesPerByte * int64(len(elf.Bytes))
	add := func(name string) *section {
		s := &section{name: name, file: f}
		f.sections = append(f.sections, s)
		return s
	}
	f.info, f.abbrev, f.line = add(".debug_info"), add(".debug_abbrev"), add(".debug_line")
	f.str, f.lineStr, f.strOffsets = add(".debug_str"), add(".debug_line_str"), add(".debug_str_offsets")
	f.addr, f.ranges, f.rnglists = add(".debug_addr"), add(".debug_ranges"), add(".debug_rnglists")
	f.aranges = add(".debug_aranges")
	return f
}

// unit returns the unit that starts at an offset, without reading it.
func (f *file) unit(off int) *unit {
	u := f.units[off]
	if u == nil {
		u = &unit{file: f, off: off}
		f.units[off] = u
		f.d.hold(int(unsafe.Sizeof(*u)))
	}
	return u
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
		if next = f.findHeader(resume); next < 0 {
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
		if err != nil || int(h.enc.addrSize) != f.elf.AddrSize {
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
	for len(f.chain) == 0 || uint64(f.chain[len(f.chain)-1].end) <= off {
		if !f.extendChain() {
			break
		}
	}
	i, _ := slices.BinarySearchFunc(f.chain, off, func(u *unit, off uint64) int {
		if uint64(u.off) <= off {
			return -1
		}
		return 1
	})
	if i == 0 || !f.chain[i-1].holds(off) || !f.chain[i-1].open() {
		return nil, fmt.Errorf("a reference to offset %#x of .debug_info in %s leads to no readable unit", off, f.elf.Name)
	}
	return f.chain[i-1], nil
}
