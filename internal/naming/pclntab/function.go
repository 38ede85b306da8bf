package pclntab

import "sort"

// A Function is the code of one Go function. It never changes.
type Function struct {
	// Start is an ELF virtual address. Size leaves out the padding.
	Start  uint64
	Size   uint32
	offset uint32 // Start, as a code offset
	// The function has that many rows from first on, and then an end mark.
	first, rows uint32
	// Name is the function's own.
	Name Name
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
	// StartLine is that of the func keyword, or zero before Go 1.20.
	StartLine int32
	start     uint32 // the code offset of the Function
}

// stride is the bytes of code that share a shortcut: a few rows' worth, and the
// alignment of functions on x86-64.
const stride = 32

// A row holds from the end of the one before it, up to a code offset. One
// without a site marks the end of a function.
type row struct {
	end  uint32
	line int32
	site uint32
}

func (fn *Function) covering(addr uint64) *Function {
	if fn == nil || addr-fn.Start >= uint64(fn.Size) {
		return nil
	}
	return fn
}

// At returns the innermost site and its line at an address within a function.
// The site is nil if lines were not read.
func (t *Table) At(fn *Function, addr uint64) (site *Site, line int32) {
	if fn.rows == 0 {
		return nil, 0
	}
	offset, rows := fn.offset+uint32(addr-fn.Start), &t.decoder.rows
	i := sort.Search(int(fn.rows), func(i int) bool { return rows.at(fn.first+uint32(i)).end > offset })
	r := rows.at(fn.first + uint32(i))
	return t.decoder.sites.at(r.site), r.line
}

// Shortcut is At, with the function's start, for nearly every address of the
// functions that were decoded before; else the site is nil. It never reads the
// file. A warm lookup is all cache misses, and this has half as many as a search.
func (t *Table) Shortcut(addr uint64) (site *Site, line int32, start uint64) {
	offset, ok := t.offsetOf(addr)
	if !ok || offset/stride >= uint64(len(t.shortcuts)) {
		return nil, 0, 0
	}
	i := t.shortcuts[offset/stride].Load()
	if i == 0 {
		return nil, 0, 0
	}
	r := t.decoder.rows.at(i)
	for r.end <= uint32(offset) && r.site != 0 {
		i++
		r = t.decoder.rows.at(i)
	}
	if r.site == 0 {
		return nil, 0, 0
	}
	site = t.decoder.sites.at(r.site)
	return site, r.line, addr - (offset - uint64(site.start))
}

// addShortcuts points each stride that starts in fn to the row there.
func (t *Table) addShortcuts(fn *Function) {
	i := (uint64(fn.offset) + stride - 1) / stride
	for n := fn.first; n < fn.first+fn.rows; n++ {
		for end := uint64(t.decoder.rows.at(n).end); i*stride < end && i < uint64(len(t.shortcuts)); i++ {
			t.shortcuts[i].Store(n)
		}
	}
}
