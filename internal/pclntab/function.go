package pclntab

import (
	"math"
	"sort"
	"unsafe"
)

// A Function is the code of one Go function. It never changes.
type Function struct {
	// Start is an ELF virtual address. Size leaves out the padding.
	Start  uint64
	Size   uint32
	offset uint32 // Start, as a code offset
	rows   []row  // in order, and then an end mark
	// Name is the function's own.
	Name *Name
}

// Name is a function's name as the runtime prints it, with "[...]" for type
// arguments, and as the table has it.
type Name struct{ Function, Symbol string }

// A Site is a function, inlined or not, and a file that its code is in.
type Site struct {
	Name
	File string
	// Caller is what the function was inlined into, at CallLine of its File.
	Caller   *Site
	CallLine int32
	start    uint32 // the code offset of the Function
}

// stride is the bytes of code that share a shortcut: a few rows' worth, and the
// alignment of functions on x86-64.
const stride = 32

// A row holds from the end of the one before it, up to a code offset.
type row struct {
	end  uint32
	line int32
	site *Site
}

func (fn *Function) covering(addr uint64) *Function {
	if fn == nil || addr-fn.Start >= uint64(fn.Size) {
		return nil
	}
	return fn
}

// endMark follows a function's last row. No offset is as large as its end.
var endMark = row{end: math.MaxUint32}

// At returns the innermost site and its line at an address within the function.
// The site is nil if lines were not read.
func (fn *Function) At(addr uint64) (site *Site, line int32) {
	if len(fn.rows) == 0 {
		return nil, 0
	}
	offset := fn.offset + uint32(addr-fn.Start)
	r := &fn.rows[sort.Search(len(fn.rows), func(i int) bool { return fn.rows[i].end > offset })]
	return r.site, r.line
}

// Shortcut is At, with the function's start, for nearly every address of the
// functions that were decoded before; else the site is nil. It never reads the
// file. A warm lookup is all cache misses, and this has half as many as a search.
func (t *Table) Shortcut(addr uint64) (site *Site, line int32, start uint64) {
	offset, ok := t.offsetOf(addr)
	if !ok || offset/stride >= uint64(len(t.shortcuts)) {
		return nil, 0, 0
	}
	r := t.shortcuts[offset/stride].Load()
	if r == nil {
		return nil, 0, 0
	}
	for r.end <= uint32(offset) { // the end mark keeps this within the function's rows
		r = (*row)(unsafe.Add(unsafe.Pointer(r), unsafe.Sizeof(*r)))
	}
	if r.site == nil {
		return nil, 0, 0
	}
	return r.site, r.line, addr - (offset - uint64(r.site.start))
}

// addShortcuts points each stride that starts in fn to the row there.
func (t *Table) addShortcuts(fn *Function) {
	i := (uint64(fn.offset) + stride - 1) / stride
	for n := 0; n+1 < len(fn.rows); n++ {
		for ; i*stride < uint64(fn.rows[n].end) && i < uint64(len(t.shortcuts)); i++ {
			t.shortcuts[i].Store(&fn.rows[n])
		}
	}
}
