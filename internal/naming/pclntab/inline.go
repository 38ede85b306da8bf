package pclntab

import (
	"cmp"
	"fmt"
	"unsafe"
)

// maxDepth is far beyond what the compiler's budget for inlining allows.
const maxDepth = 1000

// inlinedCall is a node of a function's inline tree.
type inlinedCall struct {
	id   uint8
	name uint32
	// parent is the offset of an instruction that stands for the call.
	parent    uint32
	startLine int32
}

// inlinedCallSize is the least that a node takes, in any release.
const inlinedCallSize = 16

// call returns a node of a function's tree, or for -1 the function itself.
func (d *decoder) call(fn *Function, index int32) (call inlinedCall) {
	if index < 0 {
		return inlinedCall{id: fn.record.id}
	}
	c := d.file.Cursor("go:func.*", d.funcData)
	c.Seek(uint64(fn.record.inlineTree))
	if d.magic == magic118 {
		c.Skip(20*uint64(index) + 2)
		call.id = c.U8()
		c.Skip(9)
	} else {
		c.Skip(inlinedCallSize * uint64(index))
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

// place returns what a row of a function says, or no Site after damage.
func (d *decoder) place(fn *Function, r *row, depth int) Place {
	slot := &fn.lines.sites[r.call+1]
	file := d.fileName(fn, r.file)
	if slot.Load() == nil {
		site := d.readSite(fn, r.call, depth)
		if site != damagedSite {
			site.file, site.fileIndex = file, r.file
		}
		slot.Store(site)
	}
	if slot.Load() == damagedSite {
		return Place{}
	}
	return Place{slot.Load(), file, r.line}
}

func (d *decoder) readSite(fn *Function, index int32, depth int) *Site {
	d.held += int64(unsafe.Sizeof(Site{}))
	if index < 0 {
		return &Site{Name: fn.Name, StartLine: max(fn.record.startLine, 0)}
	}
	earlier := d.err // a file's name, whose loss spoils no call
	d.err = nil
	defer func() { d.err = cmp.Or(earlier, d.err) }()
	call := d.call(fn, index)
	site := &Site{Name: d.inlinedName(call.name), StartLine: max(call.startLine, 0)}
	parent := fn.lines.rowAt(call.parent)
	// A caller comes before its callees in the tree, which rules out cycles.
	if parent == nil || parent.call >= index || depth > maxDepth {
		d.fail(fmt.Errorf("inlined call %d has no caller at offset %#x, or is over the limit on depth, %d", index, call.parent, maxDepth))
	}
	if d.err != nil {
		return damagedSite
	}
	site.Caller = d.place(fn, parent, depth+1)
	if site.Caller.Site == nil {
		return damagedSite
	}
	if d.config.HideWrappers && d.isWrapper(d.call(fn, parent.call).id) {
		site.Caller = site.Caller.Caller
	}
	return site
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
