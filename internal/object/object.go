// Package object is one binary file, whatever its format: its identity, segments,
// sections and bytes. It maps the file once, and notices if the file changes
// under that mapping. The formats' readers lie below it.
//
//	o, err := object.Map(name, file, object.Part{})
//	...
//	defer o.Close()
//	data, err := o.Data(o.Section(".debug_line"))
//
// Mapped bytes are read under [mapfile.Guard], and [Object.Intact] is asked
// afterwards.
package object

import (
	"debug/elf"
	"io/fs"
	"iter"

	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/object/macho"
	"github.com/symreplay/symreplay/internal/read/cursor"
	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// Object is a parsed executable, library or debug file. It is safe for
// concurrent use.
type Object struct {
	Name      string // for messages
	Bytes     []byte
	AddrSize  int // 4 or 8
	BigEndian bool
	Machine   elf.Machine
	// BuildID is lower-case hexadecimal, or empty.
	BuildID string
	Layout
	Sections []Section
	// HasSymbols says that there is a full symbol table.
	HasSymbols bool
	// DebugOnly says that the file describes code that it does not hold.
	DebugOnly bool
	// Damage says why headers that the file claims are missing.
	Damage error
	// ELF and MachO are for what only that format has. One of them is nil.
	ELF   *elffile.File
	MachO *macho.File
	// Base is not zero for a library that was mapped from inside an archive. It is
	// where Bytes starts there, and the Layout's offsets include it.
	Base uint64

	// Path is where the file lies in the tree in which it was found, from which its
	// links to other files are reckoned.
	Path string
	// Info is nil for bytes that were given and not mapped.
	Info fs.FileInfo

	format   format
	idBytes  []byte // where Bytes holds the build ID
	mapping  *mapfile.File
	hostPath string // by which the file was opened
	canaries []canary
}

// format is the part of reading a file that is put off until it is needed.
type format interface {
	stored(s *Section) (Stored, error)
	data(s *Section) ([]byte, error)
}

// Section is a named part of a file. Sections of DWARF and of unwind tables go by
// their names in ELF, such as ".debug_info", whatever the file calls them.
type Section struct {
	Name       string
	Addr, Size uint64
	Code       bool
	// Empty says that the file has no contents for it.
	Empty bool
	index int // among the format's own
}

// Stored is a section's contents before decompression.
type Stored = elffile.Stored

// Section returns the first section of that name that has contents, or nil.
func (o *Object) Section(name string) *Section {
	for i := range o.Sections {
		if s := &o.Sections[i]; s.Name == name && !s.Empty {
			return s
		}
	}
	return nil
}

// Stored says how a section is stored. A nil section has no contents.
func (o *Object) Stored(s *Section) (Stored, error) {
	if s == nil {
		return Stored{}, nil
	}
	return o.format.stored(s)
}

// Data returns a section's plain contents: borrowed from the file, or if they are
// compressed, decompressed whole on every call. With an error it returns what was
// readable. A nil section has none.
func (o *Object) Data(s *Section) ([]byte, error) {
	if s == nil {
		return nil, nil
	}
	return o.format.data(s)
}

// HasDWARF reports whether the file has functions or lines in DWARF.
func (o *Object) HasDWARF() bool {
	return o.Section(".debug_info") != nil || o.Section(".debug_line") != nil
}

// At returns the file's bytes from a virtual address to the end of its segment,
// or nil if the file holds none there.
func (o *Object) At(addr uint64) []byte {
	s := o.segmentAt(addr)
	if s == nil || o.DebugOnly {
		return nil
	}
	offset, skip, size := s.Offset-o.Base, addr-s.Addr, uint64(len(o.Bytes))
	if offset >= size || skip >= size-offset {
		return nil
	}
	return o.Bytes[offset+skip : offset+min(s.FileSize, size-offset)]
}

// Pointers yields the address and the value of each pointer into the binary itself
// that the loader works out, and that At may therefore not show.
func (o *Object) Pointers() iter.Seq2[uint64, uint64] {
	if o.MachO != nil {
		return o.MachO.Pointers()
	}
	return func(yield func(place, value uint64) bool) {
		for _, r := range o.ELF.Relocations() {
			if r.Symbol == 0 && r.Addend != 0 && !yield(r.Place, r.Addend) {
				return
			}
		}
	}
}

// Cursor returns a cursor over data in the file's byte order.
func (o *Object) Cursor(name string, data []byte) cursor.Cursor {
	return cursor.New(name, data, o.BigEndian)
}
