package symbolize

import (
	"debug/elf"
	"fmt"
	"math"
	"slices"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

// codeLayout says where a binary's code lies in the file.
type codeLayout struct {
	// code holds the executable segments, each with its true Offset and FileSize.
	code []elffile.Segment
	// start and end are the file offsets that a mapping of code can span.
	start, end uint64
	// span is the size of the whole image in memory, if that begins with code.
	span  uint64
	align uint64
	wide  bool // 64-bit
	// debugOnly says that the file is a debug file, so that the offsets in code
	// are those of the binary that it was split from.
	// inferred says that they were worked out, not read.
	debugOnly, inferred bool
}

// maxLoadSegments keeps lookups from scanning a table of any length. Real files
// have fewer than ten.
const maxLoadSegments = 1024

func layoutOf(f *elffile.File) (codeLayout, error) {
	l := codeLayout{wide: f.AddrSize == 8, start: math.MaxUint64}
	loads := slices.DeleteFunc(slices.Clone(f.Segments), func(s elffile.Segment) bool { return s.Type != elf.PT_LOAD })
	if len(loads) > maxLoadSegments {
		return l, badFileError{fmt.Errorf("%s: %d loadable segments exceed the limit of %d", f.Name, len(loads), maxLoadSegments)}
	}
	l.debugOnly = slices.ContainsFunc(f.Sections, func(s elffile.Section) bool {
		return s.IsCode() && s.Type == elf.SHT_NOBITS && s.Name == ".text"
	})
	l.inferred = l.debugOnly && slices.ContainsFunc(loads, func(s elffile.Segment) bool {
		return s.Flags&elf.PF_X != 0 && s.FileSize != s.MemSize
	})
	if l.inferred && !restoreOffsets(loads) {
		return l, fmt.Errorf("%s: only the debug file was found, and it does not show where the binary's code lay", f.Name)
	}
	for i, s := range loads {
		if s.Flags&elf.PF_X == 0 {
			continue
		}
		l.code = append(l.code, s)
		l.start, l.end, l.align = min(l.start, s.Offset), max(l.end, s.Offset+s.MemSize), max(l.align, s.Align)
		if last := loads[len(loads)-1]; i == 0 {
			l.span = last.Addr + last.MemSize - s.Addr + s.Offset
		}
	}
	return l, nil
}

// restoreOffsets works out a binary's segments from those of its debug file,
// and reports whether it could.
//
// eu-strip keeps the program headers. objcopy rewrites offsets and sizes, but a
// linker puts each segment at the first offset after the one before that is
// congruent to its address. That is trusted only in the layouts that linkers
// make unasked: headers first, and no hole that is wider than the alignment.
func restoreOffsets(loads []elffile.Segment) bool {
	var end uint64 // of the previous segment in the binary
	ordinary := loads[0].Offset == 0
	for i := range loads {
		s := &loads[i]
		ordinary = ordinary && s.Align >= minPageSize && s.Align&(s.Align-1) == 0
		if i > 0 {
			before := &loads[i-1]
			ordinary = ordinary && before.Flags&elf.PF_W == 0 && s.Addr-(before.Addr+before.MemSize) <= s.Align
		}
		if !ordinary && s.Flags&elf.PF_X != 0 {
			return false
		}
		s.Offset, s.FileSize = end+(s.Addr-end)&(s.Align-1), s.MemSize
		end = s.Offset + s.FileSize
	}
	return true
}

// addr turns the file offset of code into an ELF virtual address.
func (l *codeLayout) addr(offset uint64) (uint64, bool) {
	for i := range l.code {
		if s := &l.code[i]; offset-s.Offset < s.FileSize {
			return s.Addr + (offset - s.Offset), true
		}
	}
	return 0, false
}

const (
	minPageSize = 4 << 10
	maxPageSize = 64 << 10
)

// fits reports whether loading this file could have made the mapping. That is
// all the evidence there is where no build ID was recorded.
func (l *codeLayout) fits(m *Mapping) bool {
	if m.File.Path == vdsoPath {
		// The host's vDSO is of the host's word size.
		return l.wide == (m.End > 1<<32)
	}
	if m.End-m.Start > math.MaxInt64 {
		return true // a mapping made up to cover everything claims nothing
	}
	// The recorded machine's page size is unknown: take the largest that could be.
	bits := m.Start | m.End | m.Offset | maxPageSize
	mask := max(minPageSize, min(bits&-bits, l.align)) - 1
	end := m.Offset + (m.End - m.Start)
	// A mapping may be a part of the code, as mprotect leaves it. V8 logs each
	// as if it began at offset 0, and ld.so first maps the image whole.
	return (m.Offset == 0 || m.Offset >= l.start&^mask) && end > l.start && end <= (max(l.end, l.span)+mask)&^mask
}
