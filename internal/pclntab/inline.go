package pclntab

import (
	"fmt"
	"sort"
	"unsafe"
)

// maxDepth is far beyond what the compiler's budget for inlining allows.
const maxDepth = 1000

// fillRows gives each place its chain of sites.
func (d *decoder) fillRows(fn *Function) {
	if len(d.sites) > 64 || d.sites == nil { // clearing costs its largest size
		d.sites = map[siteKey]*Site{}
	}
	clear(d.sites)
	rows := make([]row, len(d.places), len(d.places)+1)
	for i, p := range d.places {
		rows[i] = row{end: fn.offset + p.end, line: max(p.line, 0)}
		if i > 0 && p.siteKey == d.places[i-1].siteKey {
			rows[i].site = rows[i-1].site
		} else if rows[i].site = d.site(p.siteKey, 0); d.err != nil {
			return
		}
	}
	fn.rows = append(rows, endMark)
	d.held += int64(len(rows))*int64(unsafe.Sizeof(row{})) + int64(len(d.sites))*int64(unsafe.Sizeof(Site{}))
}

// inlinedCall is a node of a function's inline tree.
type inlinedCall struct {
	id   uint8
	name uint32
	// parent is the offset of an instruction that stands for the call.
	parent uint32
}

// call returns a node of the tree, or for -1 the function itself.
func (d *decoder) call(index int32) (call inlinedCall) {
	if index < 0 {
		return inlinedCall{id: d.record.id, name: d.record.name}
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
	d.fail(c.Err())
	return call
}

func (d *decoder) site(key siteKey, depth int) *Site {
	if s := d.sites[key]; s != nil {
		return s
	}
	call := d.call(key.call)
	s := &Site{Name: *d.name(call.name), File: d.fileName(key.file), start: d.offset}
	if key.call >= 0 && d.err == nil {
		i := sort.Search(len(d.places), func(i int) bool { return d.places[i].end > call.parent })
		// A caller comes before its callees in the tree, which rules out cycles.
		if i == len(d.places) || d.places[i].call >= key.call || depth > maxDepth {
			d.fail(fmt.Errorf("inlined call %d has no caller at offset %#x, or is over the limit on depth, %d", key.call, call.parent, maxDepth))
			return s
		}
		parent := d.places[i]
		s.Caller, s.CallLine = d.site(parent.siteKey, depth+1), max(parent.line, 0)
		if d.config.HideWrappers && d.isWrapper(d.call(parent.call).id) {
			s.Caller, s.CallLine = s.Caller.Caller, s.Caller.CallLine
		}
	}
	d.sites[key] = s
	return s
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
