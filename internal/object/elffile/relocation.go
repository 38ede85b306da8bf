package elffile

import (
	"debug/elf"
	"iter"
)

// Relocation is a dynamic relocation. Place is an ELF virtual address.
type Relocation struct {
	Place        uint64
	Type, Symbol uint32
	// Addend is zero in a section of type SHT_REL, where Place holds it.
	Addend uint64
}

// Relocations yields the relocations that a loader applies, each with its
// section, as far as they are readable.
func (f *File) Relocations() iter.Seq2[*Section, Relocation] {
	return func(yield func(*Section, Relocation) bool) {
		left := len(f.Bytes) // overlapping sections must not multiply the work
		for i := range f.Sections {
			s := &f.Sections[i]
			if s.Type != elf.SHT_REL && s.Type != elf.SHT_RELA || s.Flags&elf.SHF_ALLOC == 0 {
				continue
			}
			data, _ := f.Raw(s)
			left -= len(data)
			if left < 0 || !f.relocationsIn(s, data, yield) {
				return
			}
		}
	}
}

func (f *File) relocationsIn(s *Section, data []byte, yield func(*Section, Relocation) bool) bool {
	for c := f.Cursor(s.Name, data); c.Len() > 0; {
		r := Relocation{Place: c.Uint(f.AddrSize)}
		if info := c.Uint(f.AddrSize); f.AddrSize == 8 {
			r.Symbol, r.Type = uint32(info>>32), uint32(info)
		} else {
			r.Symbol, r.Type = uint32(info>>8), uint32(info&0xff)
		}
		if s.Type == elf.SHT_RELA {
			r.Addend = c.Uint(f.AddrSize)
		}
		if c.OK() && !yield(s, r) {
			return false
		}
	}
	return true
}

// Word returns the address-sized number that the file holds at an ELF virtual
// address, or zero.
func (f *File) Word(addr uint64) uint64 {
	c := f.Cursor("", f.At(addr))
	return c.Uint(f.AddrSize)
}
