package elffile

import "debug/elf"

// OffsetToAddr turns a file offset into an ELF virtual address. Where two
// segments claim the offset, the executable one wins.
//
// A separate debug file keeps its segments' addresses but neither their
// contents nor, in general, their offsets; so it translates no code.
func (f *File) OffsetToAddr(offset uint64) (addr uint64, ok bool) {
	for i := range f.Segments {
		s := &f.Segments[i]
		if s.Type != elf.PT_LOAD || offset < s.Offset || offset-s.Offset >= s.FileSize {
			continue
		}
		addr, ok = s.Addr+(offset-s.Offset), true
		if s.Flags&elf.PF_X != 0 {
			break
		}
	}
	return addr, ok
}

// AddrToOffset turns an ELF virtual address into a file offset.
func (f *File) AddrToOffset(addr uint64) (offset uint64, ok bool) {
	if s := f.loaded(addr); s != nil {
		return s.Offset + (addr - s.Addr), true
	}
	return 0, false
}

// At returns the file's bytes from an ELF virtual address to the end of its
// segment, or nil if the file holds none there.
func (f *File) At(addr uint64) []byte {
	s := f.loaded(addr)
	if s == nil {
		return nil
	}
	skip, size := addr-s.Addr, uint64(len(f.Bytes))
	if s.Offset >= size || skip >= size-s.Offset {
		return nil
	}
	return f.Bytes[s.Offset+skip : s.Offset+min(s.FileSize, size-s.Offset)]
}

func (f *File) loaded(addr uint64) *Segment {
	for i := range f.Segments {
		if s := &f.Segments[i]; s.Type == elf.PT_LOAD && addr >= s.Addr && addr-s.Addr < s.FileSize {
			return s
		}
	}
	return nil
}

// Segment returns the first segment of a type, or nil.
func (f *File) Segment(t elf.ProgType) *Segment {
	for i := range f.Segments {
		if f.Segments[i].Type == t {
			return &f.Segments[i]
		}
	}
	return nil
}
