package dwarf

import "fmt"

// A contribution is where a unit's part of each section starts in a .dwp file.
type contribution struct{ info, abbrev, strOffsets, rnglists uint64 }

// unitInPackage returns the open unit that has a key in a .dwp file, or nil.
func (f *file) unitInPackage(key unitKey) (*unit, error) {
	index := f.unitIndex
	if key.isType {
		index = f.typeIndex
	}
	at, version, err := index.contributionOf(key.id)
	if at == nil {
		return nil, err
	}
	part := f
	if parts := f.parts(); key.isType && version == 2 {
		part = parts[len(parts)-1] // .debug_types.dwo
	}
	if at.info >= uint64(len(part.info.upTo(at.info+1))) {
		return nil, fmt.Errorf("%s: the unit %#x is said to be at offset %#x, beyond the end of %s", index.name, key.id, at.info, part.info.name)
	}
	u := part.unit(int(at.info))
	if !u.made.root.done.Load() {
		u.contribution = *at
	}
	if !u.open() {
		return nil, nil
	}
	if u.unitKey != key {
		return nil, fmt.Errorf("%s: the unit at offset %#x is %#x, not %#x", index.name, at.info, u.id, key.id)
	}
	return u, nil
}

// contributionOf searches a package's index (7.3.5.3), or returns nil. Version 2
// is GNU's, for DWARF 4.
func (s *section) contributionOf(id uint64) (at *contribution, version uint32, err error) {
	c := s.at(0, ^uint64(0))
	if c.Len() == 0 {
		return nil, 0, nil
	}
	version = c.U32()
	if version == 5<<16 { // two bytes and padding, in a big-endian file
		version = 5
	}
	if version != 2 && version != 5 {
		c.Fail("version %d is not 2 or 5", version)
	}
	columns, rows, slots := uint64(c.U32()), uint64(c.U32()), uint64(c.U32())
	if slots&(slots-1) != 0 || columns > 16 {
		c.Fail("a table of %d slots and %d columns", slots, columns)
	}
	ids, places := c.Sub(8*slots), c.Sub(4*slots)
	kinds, offsets := c.Sub(4*columns), c.Sub(4*columns*rows)
	if !c.OK() {
		return nil, 0, c.Err()
	}

	var row uint64
	firstID, firstPlace := uint64(ids.Off()), uint64(places.Off())
	for i := uint64(0); i < slots && row == 0; i++ {
		if err := s.file.d.spend(1); err != nil {
			return nil, 0, err
		}
		slot := (id + i*(id>>32|1)) & (slots - 1)
		ids.Seek(firstID + 8*slot)
		places.Seek(firstPlace + 4*slot)
		place := places.U32()
		if place == 0 {
			break
		}
		if ids.U64() == id {
			row = uint64(place)
		}
	}
	if row == 0 {
		return nil, 0, nil
	}

	at = &contribution{}
	offsets.Skip(4 * columns * (row - 1))
	for range columns {
		switch kind, off := kinds.U32(), uint64(offsets.U32()); {
		case kind == 1, kind == 2: // DW_SECT_INFO, and version 2's DW_SECT_TYPES
			at.info = off
		case kind == 3:
			at.abbrev = off
		case kind == 6:
			at.strOffsets = off
		case kind == 8 && version == 5:
			at.rnglists = off
		}
	}
	if !offsets.OK() {
		return nil, 0, offsets.Err()
	}
	return at, version, nil
}
