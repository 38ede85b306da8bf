package elffile

import "debug/elf"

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
