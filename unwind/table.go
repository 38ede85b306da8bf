package unwind

import (
	"debug/elf"
	"fmt"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/unwinding/cfi"
)

// Table is what one ELF file, or one piece of JIT code, offers a walk: its
// unwind tables and its instructions. It is safe for concurrent use, and can
// serve any number of processes.
type Table struct {
	id   uint64 // unique, so that a Walker's cache need not keep the Table alive
	name string
	arch Arch
	cfi  *cfi.Info

	file      *elffile.File // nil for JIT code
	functions func(addr uint64) (start, end uint64, ok bool)
	segments  []*elffile.Segment // those with code
	plts      []*elffile.Section
	isGo      bool
	text      []byte // JIT code, at address 0

	arm  armTable
	held atomic.Int64 // heap bytes beyond cfi's
}

var lastTableID atomic.Uint64

// An Option adds to what NewTable knows of a file.
type Option func(*options)

type options struct {
	debug     []byte
	functions func(addr uint64) (start, end uint64, ok bool)
}

// WithDebugFile gives the contents of the file's separate debug file, whose
// .debug_frame serves where the file itself has no entry. The Table borrows
// data, and trusts that it is of the same build. Nil is ignored.
func WithDebugFile(data []byte) Option {
	return func(o *options) { o.debug = data }
}

// WithFunctions gives the bounds of the function that holds an ELF virtual
// address, as elfsym.File.Bounds does. They help to read code that has no
// exact table. bounds must be safe for concurrent use.
func WithFunctions(bounds func(addr uint64) (start, end uint64, ok bool)) Option {
	return func(o *options) { o.functions = bounds }
}

// NewTable returns the Table of an ELF file, given its whole contents; name is
// for messages. It reads the headers only, in microseconds. A section without a
// search table is indexed by the first walk that needs it.
//
// The Table borrows data, which must not change while walks use it. It is an
// error if data is not an ELF file, or is for another architecture than ours. A
// file without unwind tables is no error, and damage in them ends only the walks
// that meet it.
func NewTable(name string, data []byte, opts ...Option) (*Table, error) {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	f, err := elffile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	t := &Table{id: lastTableID.Add(1), name: name, arch: ArchOf(f.Machine), file: f, functions: o.functions}
	if t.arch == 0 || t.arch.abi().word != uint64(f.AddrSize) {
		return nil, fmt.Errorf("%s: cannot unwind %d-bit code for %v: only ARM, arm64 and x86-64", name, 8*f.AddrSize, f.Machine)
	}
	var debug *elffile.File
	if len(o.debug) > 0 {
		if debug, err = elffile.Parse(name+"'s debug file", o.debug); err != nil {
			return nil, err
		}
	}
	t.cfi = cfi.FromELF(f, debug)
	t.survey()
	return t, nil
}

// survey notes where the file's code is, and of what kind.
func (t *Table) survey() {
	f := t.file
	for i := range f.Segments {
		if s := &f.Segments[i]; s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 {
			t.segments = append(t.segments, s)
		}
	}
	for i := range f.Sections {
		switch s := &f.Sections[i]; s.Name {
		case ".plt", ".plt.sec", ".plt.got", ".iplt":
			t.plts = append(t.plts, s)
		case ".gopclntab", ".data.rel.ro.gopclntab", ".go.buildinfo", ".note.go.buildid":
			t.isGo = true
		}
	}
}

// NewJITTable returns the Table of one piece of generated code, whose first
// byte has address 0; so the Table stays right when the code moves. arch may be
// zero if it is not known. ehFrame, which may be nil, is the .eh_frame of a
// jitdump's unwinding record: its pointers assume that it follows the code, at
// the next multiple of 8. The Table borrows both slices, and reads nothing yet.
func NewJITTable(arch Arch, code, ehFrame []byte) *Table {
	t := &Table{id: lastTableID.Add(1), name: "JIT code", arch: arch, text: code}
	if len(ehFrame) > 0 {
		addrSize := 8
		if arch == ARM {
			addrSize = 4
		}
		t.cfi = cfi.FromEHFrame(ehFrame, uint64(len(code)+7)&^7, addrSize)
	}
	return t
}

// Arch returns the architecture of the Table's code.
func (t *Table) Arch() Arch { return t.arch }

// Size returns the heap bytes that the Table has come to hold, beyond what it
// borrows. It costs two atomic loads.
func (t *Table) Size() int64 { return t.held.Load() + t.cfi.Size() }

// MappedAt returns the Code for an executable mapping of the Table's file, as a
// line of /proc/PID/maps gives it: the process addresses start to end hold the
// file from offset on. If that part of the file has no code, the Code has no Table.
func (t *Table) MappedAt(start, end, offset uint64) Code {
	code := Code{Start: start, End: end}
	// A mapping is whole pages, so it may begin before its segment does, and
	// overlap the segment before.
	var most uint64
	for _, s := range t.segments {
		from, to := max(offset, s.Offset), min(offset+(end-start), s.Offset+s.FileSize)
		if to > from && to-from > most {
			most = to - from
			code.Table, code.Bias = t, start-offset-(s.Addr-s.Offset)
		}
	}
	return code
}

// bytesAt returns the code from addr to the end of its segment, or nil.
func (t *Table) bytesAt(addr uint64) []byte {
	if t.file != nil {
		return t.file.At(addr)
	}
	if addr >= uint64(len(t.text)) {
		return nil
	}
	return t.text[addr:]
}

// functionAt returns the bounds of the function that holds addr, if known.
func (t *Table) functionAt(addr uint64) (start, end uint64, ok bool) {
	switch {
	case t.file == nil:
		return 0, uint64(len(t.text)), addr < uint64(len(t.text))
	case t.functions != nil:
		return t.functions(addr)
	}
	return 0, 0, false
}

// pltAt returns the section of PLT stubs that holds addr, or nil.
func (t *Table) pltAt(addr uint64) *elffile.Section {
	for _, s := range t.plts {
		if addr-s.Addr < s.Size {
			return s
		}
	}
	return nil
}
