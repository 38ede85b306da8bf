package macho

import (
	"encoding/binary"
	"iter"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

const (
	pointerAddress = 2 // DYLD_CHAINED_PTR_64
	pointerOffset  = 6 // DYLD_CHAINED_PTR_64_OFFSET, from the header's address
	pageUnchained  = 0xffff
)

// Pointers yields the address and the value of each pointer into the file itself
// that is stored as a chained fixup, as linkers do from macOS 12 on. Other
// pointers are plain in the file. It yields as many as are readable.
func (f *File) Pointers() iter.Seq2[uint64, uint64] {
	return func(yield func(place, value uint64) bool) {
		image := cursor.New("chained fixups", f.fixups, false)
		image.Skip(4) // fixups_version
		imageStart := uint64(image.U32())
		image.Seek(imageStart)
		left := len(f.Bytes) / 4 // overlapping chains must not multiply the work
		for _, segment := range f.Segments[:min(uint64(image.U32()), uint64(len(f.Segments)))] {
			offset := uint64(image.U32())
			c := image
			c.Seek(imageStart + offset + 4)
			pageSize, format := uint64(c.U16()), c.U16()
			c.Skip(12) // segment_offset, max_valid_pointer
			if offset == 0 || format != pointerAddress && format != pointerOffset {
				continue
			}
			base := uint64(0)
			if format == pointerOffset {
				base = f.Segment("__TEXT").Addr
			}
			data := f.Bytes[min(segment.Offset, uint64(len(f.Bytes))):]
			for page := range uint64(c.U16()) {
				first := uint64(c.U16())
				more := c.OK() && first != pageUnchained
				for at := page*pageSize + first; more && at+8 <= uint64(len(data)) && left > 0; left-- {
					word := binary.LittleEndian.Uint64(data[at:])
					bound, next, target := word>>63 != 0, word>>51&0xfff, word&(1<<36-1)
					if !bound && !yield(segment.Addr+at, base+target) {
						return
					}
					at, more = at+4*next, next != 0
				}
			}
		}
	}
}
