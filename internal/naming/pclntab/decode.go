package pclntab

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/symreplay/symreplay/internal/object"
)

// A decoder reads the parts of functions, one at a time.
type decoder struct {
	header
	file     *object.Object
	config   Config
	funcData []byte

	nameAt map[uint32]Name // of inlined functions
	fileAt map[uint32]*string
	// fileOf has a slot for each entry of header.units. Lookups read it without the lock.
	fileOf    []atomic.Pointer[string]
	wrapperID uint8
	rows      []row // a buffer
	damaged   atomic.Bool

	// The rest is of one call of Table.decode.
	held int64 // bytes allocated
	err  error
}

// record is a _func. The tables are offsets into header.values, or 0 for none.
type record struct {
	name, unit               uint32
	files, lines, inlineRefs uint32
	inlineTree               uint32 // offset into funcData
	startLine                int32
	id                       uint8
}

const (
	pcDataInlineIndex  = 2
	funcDataInlineTree = 3
)

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// readFunction reads the name and the size of function i, which has so many bytes up to
// the next one. The size is zero after damage.
func (d *decoder) readFunction(i int, start uint64, space uint32) *Function {
	fn := &Function{Start: start, record: d.readRecord(i)}
	fn.Name = d.name(fn.record.name)
	d.held += int64(unsafe.Sizeof(*fn))
	// C functions and the linker's markers are listed too, but without lines.
	if fn.record.lines == 0 {
		return fn
	}
	// Every table ends where the code does, and that of files is the shortest.
	size, table := uint64(0), d.run(cmp.Or(fn.record.files, fn.record.lines))
	for table.reach(0); table.end != math.MaxUint64 && size < uint64(space); table.reach(size) {
		size = table.end
	}
	d.fail(table.err)
	if d.err == nil {
		fn.Size = uint32(min(size, uint64(space)))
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
	data    []byte
	pos     int
	quantum uint64
	end     uint64 // value holds up to here
	value   int32
	started bool
	err     error
}

var errValues = errors.New("pclntab's values: a table is cut short")

func (d *decoder) run(table uint32) run {
	r := run{data: d.values[min(uint64(table), uint64(len(d.values))):], quantum: uint64(d.quantum), value: -1}
	if table == 0 {
		r.end = math.MaxUint64
	}
	return r
}

// reach moves on to the value at offset, which is -1 after the table's end.
func (r *run) reach(offset uint64) {
	for r.end <= offset {
		// Nearly every pair is two numbers of one byte.
		if i := r.pos; i+1 < len(r.data) && r.data[i]-1 < 0x7f && r.data[i+1] < 0x80 {
			r.step(uint32(r.data[i]), uint32(r.data[i+1]))
			r.pos += 2
			continue
		}
		delta := r.number()
		if delta == 0 && r.started || r.err != nil {
			r.value, r.end = -1, math.MaxUint64
			return
		}
		r.step(delta, r.number())
	}
}

// step takes a change of value, in zigzag form, and the instructions that it holds for.
func (r *run) step(delta, length uint32) {
	r.started = true
	r.value += int32(-(delta & 1) ^ delta>>1)
	r.end += uint64(length) * r.quantum
}

func (r *run) number() uint32 {
	n, size := binary.Uvarint(r.data[r.pos:])
	if size <= 0 {
		r.err = errValues
		return 0
	}
	r.pos += size
	return uint32(n)
}

// readLines merges a function's three tables. It gives no rows after damage.
func (d *decoder) readLines(fn *Function) lineTable {
	rows, lastCall := d.rows[:0], int32(-1)
	lines, files, calls := d.run(fn.record.lines), d.run(fn.record.files), d.run(fn.record.inlineRefs)
	for at := uint64(0); at < uint64(fn.Size); {
		lines.reach(at)
		if lines.end == math.MaxUint64 {
			break
		}
		if files.end <= at {
			files.reach(at)
		}
		if calls.end <= at {
			calls.reach(at)
		}
		at = min(lines.end, files.end, calls.end, uint64(fn.Size))
		rows = append(rows, row{uint32(at), max(lines.value, 0), max(calls.value, -1), files.value})
		lastCall = max(lastCall, calls.value)
	}
	d.rows = rows
	d.fail(cmp.Or(lines.err, files.err, calls.err))
	// A tree has only the calls that left some code, so its size follows the function's.
	const spareCalls = 64
	if int64(lastCall) >= min(int64(len(d.funcData)/inlinedCallSize), int64(fn.Size)+spareCalls) {
		d.fail(fmt.Errorf("inlined call %d lies beyond its tree", lastCall))
	}
	if d.err != nil {
		return lineTable{}
	}
	l := lineTable{rows: slices.Clone(rows), sites: make([]atomic.Pointer[Site], 2+int(lastCall))}
	l.makeIndex()
	d.held += int64(len(rows))*int64(unsafe.Sizeof(row{})) + 4*int64(len(l.index)) + 8*int64(len(l.sites))
	return l
}

func (l *lineTable) makeIndex() {
	if len(l.rows) == 0 {
		return
	}
	size := l.rows[len(l.rows)-1].end
	l.shift = uint8(min(bits.Len32(size/uint32(len(l.rows)))+2, 31))
	l.index = make([]uint32, size>>l.shift+1)
	i := 0
	for n := range l.index {
		for i < len(l.rows) && l.rows[i].end <= uint32(n)<<l.shift {
			i++
		}
		l.index[n] = uint32(i)
	}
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
		n = d.name(offset)
		d.nameAt[offset] = n
	}
	return n
}

// fileSlot returns where the name of a function's file is kept, or nil if it has none.
func (d *decoder) fileSlot(fn *Function, index int32) *atomic.Pointer[string] {
	if i := uint64(fn.record.unit) + uint64(index); index >= 0 && i < uint64(len(d.fileOf)) {
		return &d.fileOf[i]
	}
	return nil
}

func (d *decoder) fileName(fn *Function, index int32) string {
	slot := d.fileSlot(fn, index)
	if slot == nil {
		if index >= 0 {
			d.fail(fmt.Errorf("file %d lies beyond pclntab's units", index))
		}
		return ""
	}
	if slot.Load() != nil {
		return *slot.Load()
	}
	c := d.file.Cursor("pclntab's units", d.units)
	c.Seek(4 * (uint64(fn.record.unit) + uint64(index)))
	offset := c.U32()
	if d.fileAt[offset] == nil {
		name := ""
		if offset != math.MaxUint32 {
			name = d.text("pclntab's files", d.files, offset)
		}
		d.fileAt[offset] = &name
	}
	slot.Store(d.fileAt[offset])
	return *slot.Load()
}
