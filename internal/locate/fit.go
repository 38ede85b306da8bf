package locate

import (
	"math"

	"github.com/symreplay/symreplay/internal/object"
)

// Extent is where a mapping lies: its process addresses, and the file offset at Start.
type Extent struct{ Start, End, Offset uint64 }

func (m Extent) size() uint64 { return m.End - m.Start }

// fit says how well a file's code explains a mapping.
type fit uint8

const (
	// fitNone: the mapping reaches beyond the code, and leaves some of it out.
	fitNone fit = iota
	// fitCovers: it holds all of the code and more, as when a profile merges several.
	fitCovers
	// fitPart: it lies within the code, as mprotect leaves it, or claims nothing.
	fitPart
	// fitExact: it is a segment of code, to the page.
	fitExact
)

var pageSizes = [...]uint64{object.MinPageSize, 16 << 10, maxPageSize}

const maxPageSize = 64 << 10

func fitOf(o *object.Object, path string, m Extent) fit {
	switch {
	case path == VDSO:
		// The host's vDSO is of the host's word size.
		if (o.AddrSize == 8) == (m.End > 1<<32) {
			return fitExact
		}
		return fitNone
	case m.size() > math.MaxInt64 || o.Offsets == object.OffsetsUnknown:
		return fitPart
	case o.MachO != nil && fitsMachO(o, m):
		return fitExact
	case o.MachO != nil:
		return fitNone
	}
	end := m.Offset + m.size()
	var first, last, reach, align uint64 = math.MaxUint64, 0, 0, 0
	for i, s := range o.Segments {
		if !s.Code {
			continue
		}
		for from, to := range pagesOf(s) {
			// V8 logs each mapping as if it began at offset 0.
			if end == to && (m.Offset == from || m.Offset == 0) {
				return fitExact
			}
		}
		first, last, align = min(first, s.Offset), max(last, s.Offset+s.MemSize), max(align, s.Align)
		if i == 0 {
			reach = imageEnd(o)
		}
	}
	// The recorded machine's page size is unknown: take the largest that could be.
	bits := m.Start | m.End | m.Offset | maxPageSize
	mask := max(object.MinPageSize, min(bits&-bits, align)) - 1
	switch {
	case (m.Offset == 0 || m.Offset >= first&^mask) && end > first && end <= (max(last, reach)+mask)&^mask:
		return fitPart
	case m.Offset <= first && end >= last:
		return fitCovers
	}
	return fitNone
}

// imageEnd returns how far the mapping of a first segment can reach: ld.so first maps
// the image whole, and the kernel maps a vDSO with its section headers.
func imageEnd(o *object.Object) uint64 {
	first, last := o.Segments[0], o.Segments[len(o.Segments)-1]
	end := last.Addr + last.MemSize - first.Addr + first.Offset
	if len(o.Segments) == 1 {
		return max(end, uint64(len(o.Bytes)))
	}
	return end
}

// pagesOf yields the file offsets that a mapping of s spans, for each size of page
// that s could be loaded with.
func pagesOf(s object.Segment) func(yield func(from, to uint64) bool) {
	return func(yield func(from, to uint64) bool) {
		for _, page := range pageSizes {
			if page > max(s.Align, object.MinPageSize) || !yield(s.Offset&^(page-1), (s.Offset+s.FileSize+page-1)&^(page-1)) {
				return
			}
		}
	}
}

// moved returns what to add to the mapping's offsets if o's one segment of code has
// its size but lies elsewhere in the file. patchelf moves code by whole pages, and
// keeps the build ID.
func moved(o *object.Object, m Extent) (shift uint64, ok bool) {
	segments := 0
	for _, s := range o.Segments {
		if !s.Code {
			continue
		}
		segments++
		for from, to := range pagesOf(s) {
			if !ok && to-from == m.size() {
				shift, ok = from-m.Offset, true
			}
		}
	}
	return shift, ok && segments == 1
}
