package locate

import (
	"math"

	"github.com/symreplay/symreplay/internal/object"
)

const maxPageSize = 64 << 10

// Extent is where a mapping lies: its process addresses, and the file offset at Start.
type Extent struct{ Start, End, Offset uint64 }

// Fits reports whether loading o could have made a mapping of the given path.
func Fits(o *object.Object, path string, m Extent) bool {
	if path == VDSO {
		// The host's vDSO is of the host's word size.
		return (o.AddrSize == 8) == (m.End > 1<<32)
	}
	if m.End-m.Start > math.MaxInt64 {
		return true // a mapping made up to cover everything claims nothing
	}
	var first, last, align uint64 = math.MaxUint64, 0, 0 // the offsets that code can span
	for i, s := range o.Segments {
		if !s.Code {
			continue
		}
		first, last, align = min(first, s.Offset), max(last, s.Offset+s.MemSize), max(align, s.Align)
		if top := o.Segments[len(o.Segments)-1]; i == 0 {
			// ld.so first maps the image whole, and the kernel so maps a vDSO's file.
			last = max(last, top.Addr+top.MemSize-s.Addr+s.Offset)
			if len(o.Segments) == 1 {
				last = max(last, uint64(len(o.Bytes)))
			}
		}
	}
	// The recorded machine's page size is unknown: take the largest that could be.
	bits := m.Start | m.End | m.Offset | maxPageSize
	mask := max(object.MinPageSize, min(bits&-bits, align)) - 1
	end := m.Offset + (m.End - m.Start)
	// A mapping may be a part of the code, as mprotect leaves it. V8 logs each as if
	// it began at offset 0.
	return (m.Offset == 0 || m.Offset >= first&^mask) && end > first && end <= (last+mask)&^mask
}
