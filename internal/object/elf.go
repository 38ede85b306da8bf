package object

import (
	"cmp"
	"debug/elf"
	"fmt"
	"strings"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

type elfFormat struct{ *elffile.File }

func (f elfFormat) stored(s *Section) (Stored, error) { return f.Compression(&f.Sections[s.index]) }
func (f elfFormat) data(s *Section) ([]byte, error)   { return f.Data(&f.Sections[s.index]) }

func readELF(o *Object, _ Part) error {
	f, err := elffile.Parse(o.Name, o.Bytes)
	if err != nil {
		return err
	}
	if f.Type == elf.ET_CORE {
		return fmt.Errorf("%s: a core dump, not an executable or a shared library", o.Name)
	}
	o.describeELF(f)
	return nil
}

// FromELF returns the Object of a file that is parsed already.
func FromELF(f *elffile.File) *Object {
	o := &Object{Name: f.Name, Bytes: f.Bytes}
	o.describeELF(f)
	return o
}

func (o *Object) describeELF(f *elffile.File) {
	o.ELF, o.format = f, elfFormat{f}
	o.AddrSize, o.BigEndian, o.Machine, o.Damage = f.AddrSize, f.BigEndian, f.Machine, f.Damage
	o.BuildID = cmp.Or(f.SupplementID(), f.BuildID())
	o.idBytes, _ = f.Raw(f.Section(".note.gnu.build-id"))
	o.HasSymbols = f.SectionOfType(elf.SHT_SYMTAB) != nil

	var codeAlign uint64
	o.Sections = make([]Section, len(f.Sections))
	for i := range f.Sections {
		s := &f.Sections[i]
		o.Sections[i] = Section{Name: s.Name, Addr: s.Addr, Size: s.Size, Code: s.IsCode(), Empty: s.Type == elf.SHT_NOBITS, index: i}
		if name, compressed := strings.CutPrefix(s.Name, ".zdebug_"); compressed {
			o.Sections[i].Name = ".debug_" + name
		}
		if s.IsCode() {
			codeAlign = max(codeAlign, s.Align)
			o.DebugOnly = o.DebugOnly || s.Name == ".text" && s.Type == elf.SHT_NOBITS
		}
	}
	for _, s := range f.Segments {
		if s.Type == elf.PT_LOAD {
			o.Segments = append(o.Segments, Segment{
				Addr: s.Addr, MemSize: s.MemSize, Offset: s.Offset, FileSize: s.FileSize, Align: s.Align,
				Code: s.Flags&elf.PF_X != 0, Writable: s.Flags&elf.PF_W != 0,
			})
		}
	}
	switch {
	case f.IsModule() && o.DebugOnly:
		o.Offsets = OffsetsUnknown
	case o.DebugOnly:
		o.restoreOffsets(codeAlign)
	default:
		o.coverCodeSections()
	}
}

// coverCodeSections lengthens a segment that ends inside its code. perf inject
// 6.0 to 6.7 writes one that starts at the ELF header but has the size of .text.
func (o *Object) coverCodeSections() {
	if len(o.Segments) != 1 {
		return
	}
	segment := &o.Segments[0]
	for i := range o.ELF.Sections {
		s := &o.ELF.Sections[i]
		skip := s.Addr - segment.Addr
		if s.IsCode() && s.Type != elf.SHT_NOBITS && skip == s.Offset-segment.Offset && s.Size == segment.FileSize {
			segment.FileSize, segment.MemSize = skip+s.Size, skip+s.Size
			return
		}
	}
}
