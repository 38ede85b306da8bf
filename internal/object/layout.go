package object

import "slices"

// Layout says where a binary's parts lie in its file and in memory.
type Layout struct {
	Segments []Segment
	// Offsets says how far the segments' offsets can be relied on.
	Offsets Offsets
}

// Segment is a part of a file that the loader maps. Addr is a virtual address.
type Segment struct {
	Addr, MemSize    uint64
	Offset, FileSize uint64
	Align            uint64
	Code, Writable   bool
}

// Offsets is the source of a Layout's file offsets. Those of a debug file are of
// the binary that it was split from.
type Offsets uint8

// The sources of offsets.
const (
	OffsetsRead Offsets = iota
	OffsetsInferred
	OffsetsUnknown
)

// maxSegments keeps lookups from scanning a table of any length. Real files have
// fewer than ten.
const maxSegments = 1024

// MinPageSize is the smallest page of any system that is read.
const MinPageSize = 4 << 10

// OffsetToAddr turns a file offset into a virtual address. Where two segments
// claim the offset, the executable one wins.
func (l *Layout) OffsetToAddr(offset uint64) (addr uint64, ok bool) {
	for i := range l.Segments {
		s := &l.Segments[i]
		if offset < s.Offset || offset-s.Offset >= s.FileSize {
			continue
		}
		addr, ok = s.Addr+(offset-s.Offset), true
		if s.Code {
			break
		}
	}
	return addr, ok
}

// AddrToOffset turns a virtual address into a file offset.
func (l *Layout) AddrToOffset(addr uint64) (offset uint64, ok bool) {
	if s := l.segmentAt(addr); s != nil {
		return s.Offset + (addr - s.Addr), true
	}
	return 0, false
}

func (l *Layout) segmentAt(addr uint64) *Segment {
	for i := range l.Segments {
		if s := &l.Segments[i]; addr >= s.Addr && addr-s.Addr < s.FileSize {
			return s
		}
	}
	return nil
}

// restoreOffsets works out where a binary's code lay from the segments of its
// debug file. codeAlign is the largest alignment of a section of code.
//
// eu-strip keeps the program headers. objcopy rewrites offsets and sizes, but a
// linker puts each segment at the first offset after the one before that is
// congruent to its address. That is trusted only in the layouts that linkers make
// unasked: headers first, and no hole wider than lld's, which is a page and the
// padding that aligns the code.
func (l *Layout) restoreOffsets(codeAlign uint64) {
	if !slices.ContainsFunc(l.Segments, func(s Segment) bool { return s.Code && s.FileSize != s.MemSize }) {
		return
	}
	l.Offsets = OffsetsInferred
	var end uint64 // of the previous segment in the binary
	ordinary := l.Segments[0].Offset == 0
	for i := range l.Segments {
		s := &l.Segments[i]
		ordinary = ordinary && s.Align >= MinPageSize && s.Align&(s.Align-1) == 0
		if i > 0 {
			before := &l.Segments[i-1]
			ordinary = ordinary && !before.Writable && s.Addr-(before.Addr+before.MemSize) < s.Align+max(1, min(codeAlign, MinPageSize/2))
		}
		s.Offset, s.FileSize = end+(s.Addr-end)&(s.Align-1), 0
		end = s.Offset + s.MemSize
		if ordinary && s.Code {
			s.FileSize = s.MemSize
		} else if s.Code {
			l.Offsets = OffsetsUnknown
		}
	}
}

// CodeParts returns the parts of the file that hold code: its executable segments or,
// in Mach-O, whose one such segment has the headers and constants too, its sections.
func (o *Object) CodeParts() (parts []Segment) {
	if o.MachO == nil {
		return slices.DeleteFunc(slices.Clone(o.Segments), func(s Segment) bool { return !s.Code || s.FileSize == 0 })
	}
	for _, s := range o.Sections {
		if offset, ok := o.AddrToOffset(s.Addr); ok && s.Code && s.Size > 0 {
			parts = append(parts, Segment{Addr: s.Addr, MemSize: s.Size, Offset: offset, FileSize: s.Size, Code: true})
		}
	}
	return parts
}
