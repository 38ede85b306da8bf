package cfi

import (
	"encoding/binary"
	"math"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

// Limits on one entry. They bound the work for one frame; the largest programs
// that compilers write have some tens of kilobytes.
const (
	maxFDESize = 4 << 20
	maxCIESize = 1 << 10
)

// FDE is a frame description entry: the unwind program of one function.
type FDE struct {
	// Start and End bound the code that it describes.
	Start, End uint64

	section     *section
	cie         int // offsets in the section
	program, to int
}

// InEHFrame reports whether the entry is in .eh_frame, and not in .debug_frame.
func (f *FDE) InEHFrame() bool { return f.section.eh }

// cie is a common information entry: what many FDEs share.
type cie struct {
	sectionID   uint64
	off         int
	codeAlign   uint64
	dataAlign   int64
	returnReg   uint8
	addrSize    uint8
	segmentSize uint8
	pointerEnc  byte
	hasAugData  bool
	signal      bool
	program, to int
}

// cieCache remembers the last few CIEs. A file has a handful.
type cieCache struct {
	entries [8]cie
	next    int
}

type entryKind uint8

const (
	terminator entryKind = iota
	cieEntry
	fdeEntry
)

type entry struct {
	kind entryKind
	cie  int
	end  int
}

// readEntry reads the length and the ID that begin both kinds of entry.
func (s *section) readEntry(c *cursor.Cursor) entry {
	length, wide := uint64(c.U32()), false
	if length == math.MaxUint32 {
		length, wide = c.U64(), true
	}
	at := c.Off()
	if length > uint64(len(s.data)-at) {
		c.Fail("entry of %d bytes runs past the section's end", length)
	}
	if c.Err() != nil || length == 0 {
		return entry{end: at}
	}
	e := entry{kind: fdeEntry, end: at + int(length)}
	var id, cieID uint64
	if wide && !s.eh {
		id, cieID = c.U64(), math.MaxUint64
	} else {
		id = uint64(c.U32())
		if !s.eh {
			cieID = math.MaxUint32
		}
	}
	switch {
	case c.Off() > e.end:
		c.Fail("entry of %d bytes is too short", length)
	case id == cieID:
		e.kind = cieEntry
	case s.eh:
		id = uint64(at) - id
	}
	e.cie = int(min(id, uint64(len(s.data))))
	return e
}

func (s *section) readFDE(off int, cies *cieCache, out *FDE) error {
	if s.readUsualFDE(off, cies, out) {
		return nil
	}
	c := s.cursor(off, len(s.data))
	e := s.readEntry(&c)
	if e.kind != fdeEntry {
		c.Fail("not an FDE")
	} else if e.end-off > maxFDESize {
		c.Fail("FDE of %d bytes is over the limit of %d", e.end-off, maxFDESize)
	}
	if err := c.Err(); err != nil {
		return err
	}
	ci, err := cies.get(s, e.cie)
	if err != nil {
		return err
	}
	b := s.bases(ci)
	c.Skip(uint64(ci.segmentSize))
	start := b.pointer(&c, ci.pointerEnc) + s.shift
	end := start + b.number(&c, ci.pointerEnc)
	if ci.hasAugData {
		skipBlock(&c)
	}
	if c.Off() > e.end {
		c.Fail("FDE is shorter than its header")
	}
	*out = FDE{Start: start, End: end, section: s, cie: e.cie, program: c.Off(), to: e.end}
	return c.Err()
}

// readUsualFDE is readFDE for the one layout that toolchains give .eh_frame
// entries, at a third of the cost. It returns false for anything else.
func (s *section) readUsualFDE(off int, cies *cieCache, out *FDE) bool {
	const headerSize = 17 // length, CIE pointer, start, size, augmentation length
	if !s.eh || s.bigEndian || s.addrSize != 8 || len(s.data)-off < headerSize {
		return false
	}
	b, le := s.data[off:], binary.LittleEndian
	length, back, skip := uint64(le.Uint32(b)), uint64(le.Uint32(b[4:])), uint64(b[16])
	if length+4 > min(maxFDESize, uint64(len(b))) || headerSize+skip > length+4 || skip >= 0x80 || back-1 >= uint64(off+4) {
		return false
	}
	ci, err := cies.get(s, off+4-int(back))
	if err != nil || ci.pointerEnc != pePCRel|peSData4 || ci.segmentSize != 0 || ci.addrSize != 8 {
		return false
	}
	out.Start = s.addr + uint64(off+8) + uint64(int32(le.Uint32(b[8:])))
	out.End = out.Start + uint64(int32(le.Uint32(b[12:])))
	out.section, out.cie, out.program, out.to = s, ci.off, off+headerSize+int(skip), off+4+int(length)
	return true
}

func (s *section) bases(ci *cie) bases {
	return bases{section: s.addr, addrSize: int(ci.addrSize), load: s.load}
}

// skipBlock steps over a length and that many bytes.
func skipBlock(c *cursor.Cursor) {
	c.Skip(c.ULEB())
}

func (cc *cieCache) get(s *section, off int) (*cie, error) {
	for i := range cc.entries {
		if ci := &cc.entries[i]; ci.off == off && ci.sectionID == s.id {
			return ci, nil
		}
	}
	ci, err := s.readCIE(off)
	if err != nil {
		return nil, err
	}
	cc.next = (cc.next + 1) % len(cc.entries)
	cc.entries[cc.next] = ci
	return &cc.entries[cc.next], nil
}

func (s *section) readCIE(off int) (cie, error) {
	c := s.cursor(off, len(s.data))
	e := s.readEntry(&c)
	if e.kind != cieEntry {
		c.Fail("an FDE points here, but this is no CIE")
	} else if e.end-off > maxCIESize {
		c.Fail("CIE of %d bytes is over the limit of %d", e.end-off, maxCIESize)
	}
	if c.Err() != nil {
		return cie{}, c.Err()
	}
	c = s.cursor(c.Off(), e.end)
	ci := cie{sectionID: s.id, off: off, addrSize: uint8(s.addrSize), to: e.end}
	version := c.U8()
	if version != 1 && version != 3 && version != 4 {
		c.Fail("unknown CIE version %d", version)
	}
	aug := c.CString()
	if string(aug) == "eh" { // GCC 2 put a pointer here.
		c.Skip(uint64(s.addrSize))
		aug = nil
	}
	if version == 4 {
		ci.addrSize, ci.segmentSize = c.U8(), c.U8()
		if ci.addrSize != 4 && ci.addrSize != 8 {
			c.Fail("unknown address size %d", ci.addrSize)
		}
	}
	ci.codeAlign, ci.dataAlign = c.ULEB(), c.SLEB()
	var returnReg uint64
	if version == 1 {
		returnReg = uint64(c.U8())
	} else {
		returnReg = c.ULEB()
	}
	// Other machines have more registers, and their entries still bound functions.
	ci.returnReg = uint8(min(returnReg, NumRegs))
	if c.Err() == nil {
		s.readAugmentation(&c, aug, &ci)
	}
	ci.program = c.Off()
	return ci, c.Err()
}

func (s *section) readAugmentation(c *cursor.Cursor, aug []byte, ci *cie) {
	var data cursor.Cursor
	ci.hasAugData = len(aug) > 0 && aug[0] == 'z'
	if ci.hasAugData {
		data, aug = *c, aug[1:]
		data.ULEB()
		skipBlock(c)
	}
	for _, letter := range aug {
		switch {
		case letter == 'S':
			ci.signal = true
		case letter == 'B' || letter == 'G': // arm64's second signing key, and tagged stacks
		case !ci.hasAugData:
			c.Fail("unknown augmentation %q", string(aug))
			return
		case letter == 'R':
			ci.pointerEnc = data.U8()
		case letter == 'L':
			data.U8()
		case letter == 'P':
			if enc := data.U8(); enc != peOmit {
				b := s.bases(ci)
				b.pointer(&data, enc&^peIndirect)
			}
		default:
			return // The length has let us step over whatever follows.
		}
		if data.Err() != nil || data.Off() > c.Off() {
			c.Fail("augmentation data does not fit %q", string(aug))
			return
		}
	}
}
