package pclntab

import (
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/symreplay/symreplay/internal/object"
	"github.com/symreplay/symreplay/internal/read/cursor"
)

// A decoder reads functions, one at a time.
type decoder struct {
	header
	file     *object.Object
	config   Config
	funcData []byte

	rows      arena[row]
	sites     arena[Site]
	nameAt    map[uint32]Name // of inlined functions
	fileAt    map[uint32]string
	wrapperID uint8
	held      int64 // bytes allocated that the Table has not counted yet
	damaged   atomic.Bool

	// The rest is of the function being read.
	record record
	offset uint32
	places []place
	siteOf map[siteKey]uint32
	own    Name
	err    error
}

// record is a _func. The tables are offsets into header.values, or 0 for none.
type record struct {
	name, unit               uint32
	files, lines, inlineRefs uint32
	inlineTree               uint32 // offset into funcData
	startLine                int32
	id                       uint8
}

// A place is a stretch of code with one line, file and inlined call.
type place struct {
	end  uint32
	line int32
	siteKey
}

// siteKey is an index into the inline tree, or -1, and one into the unit's files.
type siteKey struct{ call, file int32 }

const (
	pcDataInlineIndex  = 2
	funcDataInlineTree = 3
)

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// decode reads function i, which has room bytes up to the next one. One that is
// damaged keeps as much as is sure: its name without lines, or nothing.
func (d *decoder) decode(i int, start uint64, offset, room uint32) *Function {
	d.err, d.offset = nil, offset
	d.record = d.readRecord(i)
	d.own = d.name(d.record.name)
	fn := &Function{Start: start, offset: offset, Name: d.own}
	d.held += int64(unsafe.Sizeof(*fn))
	// C functions and the linker's markers are listed too, but without lines.
	d.readPlaces(room)
	if d.err == nil && len(d.places) > 0 {
		fn.Size = d.places[len(d.places)-1].end
		if d.config.Lines {
			d.fillRows(fn)
		}
	}
	if d.err != nil && !d.damaged.Swap(true) {
		d.config.Warn(fmt.Errorf("%s: the Go function at %#x is damaged, and others may be: %w", d.file.Name, start, d.err))
	}
	return fn
}

func (d *decoder) readRecord(i int) (r record) {
	c := d.file.Cursor("pclntab's functions", d.functions)
	c.Seek(8*uint64(i) + 4)
	c.Seek(uint64(c.U32()))
	_, r.name = c.U32(), c.U32()
	c.Skip(12) // args, deferreturn, pcsp
	r.files, r.lines = c.U32(), c.U32()
	pcData := uint64(c.U32())
	r.unit = c.U32()
	if d.magic != magic118 {
		r.startLine = int32(c.U32())
	}
	r.id = c.U8()
	c.Skip(2)
	funcData := c.U8()
	if tables := c.Sub(4 * pcData); pcData > pcDataInlineIndex {
		tables.Skip(4 * pcDataInlineIndex)
		r.inlineRefs = tables.U32()
	}
	r.inlineTree = math.MaxUint32
	if funcData > funcDataInlineTree {
		c.Skip(4 * funcDataInlineTree)
		r.inlineTree = c.U32()
	}
	d.fail(c.Err())
	return r
}

// A run steps through a table of values by code offset.
type run struct {
	c       cursor.Cursor
	quantum uint64
	end     uint64 // value holds up to here
	value   int32
	started bool
}

func (d *decoder) run(table uint32) run {
	r := run{c: d.file.Cursor("pclntab's values", d.values), quantum: uint64(d.quantum), value: -1}
	r.c.Seek(uint64(table))
	if table == 0 {
		r.end = math.MaxUint64
	}
	return r
}

// reach moves on to the value at offset, which is -1 after the table's end.
func (r *run) reach(offset uint64) {
	for r.end <= offset {
		delta := uint32(r.c.ULEB())
		if delta == 0 && r.started || !r.c.OK() {
			r.value, r.end = -1, math.MaxUint64
			return
		}
		r.started = true
		r.value += int32(-(delta & 1) ^ delta>>1)
		r.end += uint64(uint32(r.c.ULEB())) * r.quantum
	}
}

// readPlaces merges the function's three tables. It ends where its lines do.
func (d *decoder) readPlaces(room uint32) {
	d.places = d.places[:0]
	lines, files, calls := d.run(d.record.lines), d.run(0), d.run(0)
	if d.config.Lines {
		files, calls = d.run(d.record.files), d.run(d.record.inlineRefs)
	}
	for at := uint64(0); at < uint64(room); {
		lines.reach(at)
		if lines.end == math.MaxUint64 {
			break
		}
		files.reach(at)
		calls.reach(at)
		at = min(lines.end, files.end, calls.end, uint64(room))
		d.places = append(d.places, place{uint32(at), lines.value, siteKey{calls.value, files.value}})
	}
	d.fail(lines.c.Err())
	d.fail(files.c.Err())
	d.fail(calls.c.Err())
}

// maxString bounds what a damaged table can make of one name.
const maxString = 1 << 20

func (d *decoder) text(label string, table []byte, offset uint32) string {
	c := d.file.Cursor(label, table)
	c.Seek(uint64(offset))
	c = c.Sub(uint64(min(c.Len(), maxString)))
	s := string(c.CString())
	if c.OK() && s == "" {
		c.Fail("an empty name")
	}
	d.fail(c.Err())
	const mapEntry = 64
	d.held += int64(len(s)) + mapEntry
	return s
}

func (d *decoder) name(offset uint32) Name {
	symbol := d.text("pclntab's names", d.names, offset)
	if open := strings.IndexByte(symbol, '['); open >= 0 {
		if end := strings.LastIndexByte(symbol, ']'); open < end {
			return Name{symbol[:open] + "[...]" + symbol[end+1:], symbol}
		}
	}
	return Name{symbol, symbol}
}

// inlinedName is name for a function that may be inlined in many others.
func (d *decoder) inlinedName(offset uint32) Name {
	n := d.nameAt[offset]
	if n.Symbol == "" {
		if d.nameAt == nil {
			d.nameAt = map[uint32]Name{}
		}
		n = d.name(offset)
		d.nameAt[offset] = n
	}
	return n
}

func (d *decoder) fileName(index int32) string {
	if index < 0 {
		return ""
	}
	c := d.file.Cursor("pclntab's units", d.units)
	c.Seek(4 * (uint64(d.record.unit) + uint64(index)))
	offset := c.U32()
	d.fail(c.Err())
	if offset == math.MaxUint32 || !c.OK() {
		return ""
	}
	name := d.fileAt[offset]
	if name == "" {
		if d.fileAt == nil {
			d.fileAt = map[uint32]string{}
		}
		name = d.text("pclntab's files", d.files, offset)
		d.fileAt[offset] = name
	}
	return name
}
