package pclntab

import (
	"fmt"
	"sort"
	"unsafe"
)

const (
	// maxDepth is far beyond what the compiler's budget for inlining allows.
	maxDepth = 1000
	// maxRows keeps indexes within 32 bits. The Go compiler has a million.
	maxRows = 1 << 30
)

// fillRows gives each place its chain of sites.
func (d *decoder) fillRows(fn *Function) {
	if len(d.places) > maxRows-int(d.rows.len) {
		d.fail(fmt.Errorf("over the limit of %d rows of lines", maxRows))
		return
	}
	if len(d.siteOf) > 64 || d.siteOf == nil { // clearing costs its largest size
		d.siteOf = map[siteKey]uint32{}
	}
	clear(d.siteOf)
	var site uint32
	for i, p := range d.places {
		if i == 0 || p.siteKey != d.places[i-1].siteKey {
			site = d.site(p.siteKey, 0)
		}
		d.rows.add(row{end: fn.offset + p.end, line: max(p.line, 0), site: site})
	}
	if mark := d.rows.add(row{}); d.err == nil {
		fn.rows = uint32(len(d.places))
		fn.first = mark - fn.rows
	}
	d.held += int64(len(d.places)+1)*int64(unsafe.Sizeof(row{})) + int64(len(d.siteOf))*int64(unsafe.Sizeof(Site{}))
}

// inlinedCall is a node of a function's inline tree.
type inlinedCall struct {
	id   uint8
	name uint32
	// parent is the offset of an instruction that stands for the call.
	parent    uint32
	startLine int32
}

// call returns a node of the tree, or for -1 the function itself.
func (d *decoder) call(index int32) (call inlinedCall) {
	if index < 0 {
		return inlinedCall{id: d.record.id}
	}
	c := d.file.Cursor("go:func.*", d.funcData)
	c.Seek(uint64(d.record.inlineTree))
	if d.magic == magic118 {
		c.Skip(20*uint64(index) + 2)
		call.id = c.U8()
		c.Skip(9)
	} else {
		c.Skip(16 * uint64(index))
		call.id = c.U8()
		c.Skip(3)
	}
	call.name, call.parent = c.U32(), c.U32()
	if d.magic != magic118 {
		call.startLine = int32(c.U32())
	}
	d.fail(c.Err())
	return call
}

// site returns the index of a Site, or zero after damage.
func (d *decoder) site(key siteKey, depth int) uint32 {
	if i := d.siteOf[key]; i != 0 || d.err != nil {
		return i
	}
	s := Site{Name: d.own, File: d.fileName(key.file), StartLine: max(d.record.startLine, 0), start: d.offset}
	if key.call >= 0 {
		d.addCaller(&s, key.call, depth)
	}
	if d.err != nil {
		return 0
	}
	i := d.sites.add(s)
	d.siteOf[key] = i
	return i
}

// addCaller makes s the site of an inlined call.
func (d *decoder) addCaller(s *Site, index int32, depth int) {
	call := d.call(index)
	s.Name, s.StartLine = d.inlinedName(call.name), max(call.startLine, 0)
	i := sort.Search(len(d.places), func(i int) bool { return d.places[i].end > call.parent })
	// A caller comes before its callees in the tree, which rules out cycles.
	if i == len(d.places) || d.places[i].call >= index || depth > maxDepth {
		d.fail(fmt.Errorf("inlined call %d has no caller at offset %#x, or is over the limit on depth, %d", index, call.parent, maxDepth))
		return
	}
	parent := d.places[i]
	caller := d.site(parent.siteKey, depth+1)
	if caller == 0 {
		return
	}
	s.Caller, s.CallLine = d.sites.at(caller), max(parent.line, 0)
	if d.config.HideWrappers && d.isWrapper(d.call(parent.call).id) {
		s.Caller, s.CallLine = s.Caller.Caller, s.Caller.CallLine
	}
}

// isWrapper reports whether id is FuncIDWrapper. Its value changes between
// releases, but it is always the last, and every program has such functions.
func (d *decoder) isWrapper(id uint8) bool {
	if id != 0 && d.wrapperID == 0 {
		held := d.err
		d.wrapperID = 1
		for i := range int(d.count) {
			d.wrapperID = max(d.wrapperID, d.readRecord(i).id)
		}
		d.err = held // another function's damage is not this one's
	}
	return id != 0 && id == d.wrapperID
}
