// Package macho parses the load commands of a 64-bit Mach-O file that is in
// memory, thin or universal:
//
//	slices, err := macho.Parse(name, data)
//	for symbol := range slices[0].Symbols() {
//	}
//
// debug/macho supplies the constants only. Its reader copies every symbol and its
// name on opening, though most of a real table are the debugger's stabs. The
// layouts are those of Apple's <mach-o/loader.h>, fat.h, nlist.h and fixup-chains.h.
//
// A File borrows its bytes. Where those are mapped, callers guard against
// faults with package mapfile.
package macho

import (
	"bytes"
	"cmp"
	"debug/macho"
	"fmt"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

// File is a thin file, or one slice of a universal one. It never changes, so it
// is safe for concurrent use.
type File struct {
	Name string
	// Bytes is the slice alone, and all offsets count from its start.
	Bytes []byte
	// Offset is where Bytes lies in a universal file.
	Offset uint64
	// Arch is "amd64", "arm64", or Apple's name for a variant, such as "arm64e".
	Arch     string
	Type     macho.Type
	UUID     []byte // nil if the file has none
	Segments []Segment
	Sections []Section
	// Damage is the first fault that cost a load command or a table.
	Damage error

	symbols, strings, indirect, starts, fixups []byte
	locals                                     uint32 // how many of the symbols are
}

// Segment is a range that is loaded. Addr is a virtual address, before any slide.
type Segment struct {
	Name                            string
	Addr, MemSize, Offset, FileSize uint64
	Writable, Executable            bool
}

// Section is a part of a Segment.
type Section struct {
	Name, Segment      string
	Addr, Size, Offset uint64

	flags               uint32
	firstStub, stubSize uint32
}

// TypeDSYM is the Type of the file in a dSYM bundle.
const TypeDSYM macho.Type = 10

const (
	typeDylinker macho.Type = 7
	typeKext     macho.Type = 11

	commandUUID           macho.LoadCmd = 0x1b
	commandFunctionStarts macho.LoadCmd = 0x26
	commandChainedFixups  macho.LoadCmd = 0x80000034

	sectionTypeMask   = 0xff
	sectionStubs      = 8
	sectionPureCode   = 0x80000000
	sectionSomeCode   = 0x400
	protectionWrite   = 2
	protectionExecute = 4

	// maxSections is as many as a symbol's one byte can refer to.
	maxSections = 255
)

// IsCode reports whether the section holds instructions.
func (s *Section) IsCode() bool { return s.flags&(sectionPureCode|sectionSomeCode) != 0 }

// parseThin reads one image. Damage after the first segment costs only the
// commands or the table that it touches.
func parseThin(name string, data []byte) (*File, error) {
	f := &File{Name: name, Bytes: data}
	c := cursor.New("Mach-O header", data, false)
	if magic := c.U32(); c.OK() && magic != macho.Magic64 {
		return nil, fmt.Errorf("%s: a Mach-O file of 32 bits or for PowerPC, or a static library, which is not read", name)
	}
	f.Arch, f.Type = archName(macho.Cpu(c.U32()), c.U32()), macho.Type(c.U32())
	count := c.U32()
	c.Skip(12) // sizeofcmds, flags, reserved
	if !c.OK() {
		return nil, fmt.Errorf("%s: %w", name, c.Err())
	}
	switch f.Type {
	case macho.TypeExec, macho.TypeDylib, macho.TypeBundle, typeDylinker, typeKext, TypeDSYM:
	case macho.TypeObj:
		return nil, fmt.Errorf("%s: a Mach-O object file, whose code has no addresses until it is linked", name)
	default:
		return nil, fmt.Errorf("%s: a Mach-O file of type %d, not an executable, library or dSYM", name, f.Type)
	}
	for ; count > 0 && c.OK(); count-- {
		kind, size := macho.LoadCmd(c.U32()), uint64(c.U32())
		if size < 8 {
			c.Fail("a load command of %d bytes", size)
		}
		if body := c.Sub(size - 8); c.OK() {
			f.readCommand(kind, &body)
			f.damaged(body.Err())
		}
	}
	f.damaged(c.Err())
	if f.Segment("__TEXT") == nil {
		return nil, cmp.Or(f.Damage, fmt.Errorf("%s: Mach-O header: no __TEXT segment", name))
	}
	return f, nil
}

func archName(cpu macho.Cpu, subtype uint32) string {
	const capabilities, arm64e, haswell = 0xff000000, 2, 8
	subtype &^= capabilities
	switch {
	case cpu == macho.CpuArm64 && subtype == arm64e:
		return "arm64e"
	case cpu == macho.CpuArm64:
		return "arm64"
	case cpu == macho.CpuAmd64 && subtype == haswell:
		return "x86_64h"
	case cpu == macho.CpuAmd64:
		return "amd64"
	}
	return fmt.Sprintf("cpu-%#x", uint32(cpu))
}

func (f *File) damaged(err error) {
	if err != nil && f.Damage == nil {
		f.Damage = fmt.Errorf("%s: %w", f.Name, err)
	}
}

func (f *File) readCommand(kind macho.LoadCmd, c *cursor.Cursor) {
	switch kind {
	case macho.LoadCmdSegment64:
		f.readSegment(c)
	case commandUUID:
		f.UUID = c.Bytes(16)
	case macho.LoadCmdSymtab:
		f.symbols, f.strings = f.table("symbol table", c, symbolSize), f.table("string table", c, 1)
	case macho.LoadCmdDysymtab:
		_, f.locals = c.U32(), c.U32()
		c.Skip(10 * 4) // to indirectsymoff
		f.indirect = f.table("indirect symbols", c, 4)
	case commandFunctionStarts:
		f.starts = f.table("function starts", c, 1)
	case commandChainedFixups:
		f.fixups = f.table("chained fixups", c, 1)
	}
}

// table reads an offset and a count, and returns as much as the file has there.
func (f *File) table(label string, c *cursor.Cursor, entrySize uint64) []byte {
	offset, size := uint64(c.U32()), uint64(c.U32())*entrySize
	rest := f.Bytes[min(offset, uint64(len(f.Bytes))):]
	if size > uint64(len(rest)) {
		f.damaged(fmt.Errorf("%s: its %d bytes at offset %#x lie beyond the file's end, %#x", label, size, offset, len(f.Bytes)))
		return rest
	}
	return rest[:size]
}

func (f *File) readSegment(c *cursor.Cursor) {
	s := Segment{Name: fixedName(c), Addr: c.U64(), MemSize: c.U64(), Offset: c.U64(), FileSize: c.U64()}
	_, protection, count, _ := c.U32(), c.U32(), c.U32(), c.U32()
	s.Writable, s.Executable = protection&protectionWrite != 0, protection&protectionExecute != 0
	if uint64(count)+uint64(len(f.Sections)) > maxSections || len(f.Segments) == maxSections {
		c.Fail("over the limit of %d segments or sections", maxSections)
	}
	if !c.OK() {
		return
	}
	f.Segments = append(f.Segments, s)
	for range count {
		s := Section{Name: fixedName(c), Segment: fixedName(c), Addr: c.U64(), Size: c.U64(), Offset: uint64(c.U32())}
		c.Skip(12) // align, reloff, nreloc
		s.flags, s.firstStub, s.stubSize, _ = c.U32(), c.U32(), c.U32(), c.U32()
		if !c.OK() {
			return
		}
		f.Sections = append(f.Sections, s)
	}
}

func fixedName(c *cursor.Cursor) string {
	name, _, _ := bytes.Cut(c.Bytes(16), []byte{0})
	return string(name)
}

// Segment returns the first segment of that name, or nil. __TEXT is never nil.
func (f *File) Segment(name string) *Segment {
	for i := range f.Segments {
		if f.Segments[i].Name == name {
			return &f.Segments[i]
		}
	}
	return nil
}

// Section returns the first section of that name, or nil.
func (f *File) Section(name string) *Section {
	for i := range f.Sections {
		if f.Sections[i].Name == name {
			return &f.Sections[i]
		}
	}
	return nil
}
