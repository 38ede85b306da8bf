package dwarf

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/symreplay/symreplay/internal/cursor"
)

// blockRows is how many rows of a line program make a block.
const blockRows = 256

// A lineTable maps a unit's addresses to places in the source.
//
// A line program can only be run from its start, and much of it may be about
// code that was discarded or is never sampled. So it is run once to cut it into
// blocks, and a block's rows are kept only when a lookup comes to them.
type lineTable struct {
	spans  spans // address to block
	blocks []lineBlock
	unit   *unit
	lineProgram
	fileTable
}

type lineBlock struct {
	from lineState
	rows atomic.Pointer[[]row]
}

func (u *unit) lineTable() *lineTable {
	if t := u.lines.Load(); t != nil {
		return t
	}
	return once(u.d, &u.lines, u.readLines)
}

// rowAt returns the row that covers addr, or nil.
func (t *lineTable) rowAt(addr uint64) *row {
	i := t.spans.find(addr)
	if i < 0 {
		return nil
	}
	b := &t.blocks[i]
	held := b.rows.Load()
	if held == nil {
		held = once(t.unit.d, &b.rows, func() *[]row { return t.readBlock(b.from) })
	}
	rows, offset, at := *held, int64(addr-b.from.addr), 0
	if len(rows) == 0 {
		return nil
	}
	for n := len(rows); n > 1; n -= n >> 1 {
		before := (offset - int64(rows[at+n>>1].offset)) >> 63
		at += n >> 1 &^ int(before)
	}
	return &rows[at]
}

func (t *lineTable) readBlock(s lineState) *[]row {
	d := t.unit.d
	c := t.cursor()
	n, _, _ := t.run(&c, &s, d.scratch.rows[:])
	rows := slices.Clone(d.scratch.rows[:n])
	d.hold(n * int(unsafe.Sizeof(row{})))
	return &rows
}

func (t *lineTable) cursor() cursor.Cursor {
	return t.unit.elf.Cursor(".debug_line", t.unit.line.data[:t.end])
}

// readLines returns an empty table if the unit has none, or a damaged header.
func (u *unit) readLines() *lineTable {
	t := &lineTable{unit: u}
	if !u.open() || !u.hasLines {
		return t
	}
	err := t.readHeader()
	if err != nil {
		t = &lineTable{unit: u}
	} else {
		err = t.cutIntoBlocks()
	}
	if err != nil {
		u.damaged(err)
	}
	u.d.hold(int(unsafe.Sizeof(*t)) + len(t.blocks)*int(unsafe.Sizeof(lineBlock{})) + 8*len(t.files) + 4*len(t.dirs))
	return t
}

// readHeader reads a line program's header (6.2.4).
func (t *lineTable) readHeader() error {
	u := t.unit
	c, offsetSize := u.line.record(u.stmtList)
	if err := u.d.spend(tableCost * c.Len()); err != nil {
		return err
	}
	t.end = c.Off() + c.Len()
	t.enc = encoding{version: readVersion(&c), addrSize: u.enc.addrSize, offsetSize: offsetSize}
	if t.enc.version >= 5 {
		t.enc.addrSize = readAddrSize(&c)
		c.Skip(1) // segment_selector_size
	}
	h := c.Sub(c.Uint(int(offsetSize)))
	t.start = c.Off()

	k := specialKey{step: h.U8()}
	if t.enc.version >= 4 && h.U8() > 1 {
		h.Fail("line tables for VLIW processors are not supported")
	}
	h.Skip(1) // default_is_stmt
	k.lineBase, k.lineRange, k.opcodeBase = int8(h.U8()), h.U8(), h.U8()
	if k.lineRange == 0 || k.opcodeBase == 0 {
		h.Fail("line_range or opcode_base is zero")
	}
	t.operands = slices.Clone(h.Bytes(uint64(k.opcodeBase - 1)))
	if !h.OK() {
		return h.Err()
	}
	t.step, t.opcodeBase, t.special = uint64(k.step), k.opcodeBase, u.specialOpcodes(k)
	t.readFiles(&h)
	return h.Err()
}

// cutIntoBlocks keeps the sequences that end before any damage.
func (t *lineTable) cutIntoBlocks() error {
	d := t.unit.d
	rows, states, found := d.scratch.rows[:], d.scratch.blocks[:0], d.scratch.intervals[:0]
	c := t.cursor()
	sound := 0
	for s := (lineState{pos: t.start}); s.pos < t.end; {
		s = lineState{pos: s.pos, place: place{file: 1, line: 1}}
		_, _, stop := t.run(&c, &s, rows[:1])
		first, live := s.addr, d.isCode(s.addr)
		for stop < stopSequence {
			from := s
			var end uint64
			_, end, stop = t.run(&c, &s, rows)
			if live && from.addr < end {
				found = append(found, interval{from.addr, end, int32(len(states)), firstWins(len(states), first)})
				states = append(states, from)
			}
			live = live && (stop != stopJump || d.isCode(s.addr))
		}
		if stop == stopSequence {
			sound = len(states)
		}
	}
	if sound < len(states) {
		c.Fail("the last sequence of a line program has no end")
	}
	d.scratch.blocks, d.scratch.intervals = states, found
	t.spans, t.blocks = d.flatten(found[:sound]), make([]lineBlock, sound)
	for i := range t.blocks {
		t.blocks[i].from = states[i]
	}
	return c.Err()
}
