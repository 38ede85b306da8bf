package perffile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/symreplay/symreplay/internal/read/cursor"
	"github.com/symreplay/symreplay/internal/read/protowire"
)

// What Android's simpleperf adds to the format, from its record.h and
// record_file_format.h.
const (
	typeSimpleperf    Type = 32768
	typeKernelSymbols Type = 32769
	typeSplit         Type = 32772
	typeSplitEnd      Type = 32773
	typeEventIDs      Type = 32774
	lastSimpleperf    Type = 32778

	featureFiles      = 128
	featureMetaInfo   = 129
	featureFilesProto = 132
	featureFirstMaps  = 134

	// protJIT is the protection of a mapping that stands for one piece of JIT code.
	protJIT = 0x4000
)

// admitSimpleperf takes one of simpleperf's own records. One of over 64 KiB comes
// in pieces, which together hold its header and its body.
func (r *Reader) admitSimpleperf(typ Type, body []byte) error {
	c := r.cursor("record", body)
	switch typ {
	case typeSplit:
		if len(r.pieces)+len(body) > maxSection {
			r.pieces = nil
			return fmt.Errorf("a record in pieces exceeds the limit of %d bytes", maxSection)
		}
		r.pieces = append(r.pieces, body...)
	case typeSplitEnd:
		whole := r.pieces
		r.pieces = nil
		if len(whole) < recordHeaderSize {
			return errors.New("a record in pieces has no header")
		}
		if inner := Type(r.order.Uint32(whole)); inner != typeSplit {
			return r.admitSimpleperf(inner, whole[recordHeaderSize:])
		}
	case typeKernelSymbols:
		r.Kallsyms = bytes.Clone(c.Bytes(uint64(c.U32())))
	case typeEventIDs: // of a CPU that came online
		for range count(&c, 16) {
			if event, id := c.U64(), c.U64(); event < uint64(len(r.Events)) && len(r.eventByID) < maxIDs {
				r.eventByID[id] = uint16(event)
			}
		}
	}
	return c.Err()
}

// decodeMetaInfo reads pairs of strings. One has the events' names, tracepoints'
// included, as lines of NAME,PMU,CONFIG.
func (r *Reader) decodeMetaInfo(c *cursor.Cursor) {
	r.Simpleperf = true
	names := map[string]string{}
	for c.Len() > 0 && c.OK() {
		if key, value := string(c.CString()), c.CString(); key == "event_type_info" {
			for line := range strings.SplitSeq(string(value), "\n") {
				name, code, _ := strings.Cut(line, ",")
				names[code] = name
			}
		}
	}
	for _, e := range r.Events {
		if name := names[fmt.Sprintf("%d,%d", e.pmu, e.config)]; name != "" {
			e.Name = name
		}
	}
}

// FileKind is simpleperf's DsoType.
type FileKind uint32

// The kinds of file whose symbols a recording can hold.
const (
	FileKernel FileKind = iota
	FileModule
	FileELF // JIT code too
	FileDex
	FilePerfMap
)

// File holds the symbols that simpleperf read from one file on the device: those
// that its samples hit.
type File struct {
	Kind FileKind
	// MinAddr is the file's first executable address. MinOffset is where that lies
	// in the file or, for a module, in memory; old versions do not give it.
	MinAddr, MinOffset uint64
	HasMinOffset       bool
	// Symbols is sorted by address.
	Symbols []Symbol
}

// Symbol is one of a File's symbols. Its name may be mangled.
type Symbol struct {
	Addr, Size uint64
	Name       string
}

// decodeFiles reads a list of files, each after its size, in one of two layouts.
func (r *Reader) decodeFiles(c *cursor.Cursor, decode func(*cursor.Cursor, *File) (path string)) {
	r.Files = map[string]*File{}
	var damaged error
	for c.Len() > 0 && c.OK() {
		body, f := c.Sub(uint64(c.U32())), new(File)
		path := decode(&body, f)
		if !body.OK() {
			damaged = body.Err()
			continue
		}
		if len(r.Files) >= maxBuildIDs {
			c.Fail("more files than the limit of %d", maxBuildIDs)
		}
		slices.SortStableFunc(f.Symbols, func(a, b Symbol) int { return cmp.Compare(a.Addr, b.Addr) })
		r.Files[path] = f
	}
	if damaged != nil {
		c.Fail("a file's symbols are damaged: %v", damaged)
	}
}

func decodeFile(c *cursor.Cursor, f *File) (path string) {
	path, f.Kind, f.MinAddr = string(c.CString()), FileKind(c.U32()), c.U64()
	for n := c.U32(); n > 0 && c.OK(); n-- {
		f.Symbols = append(f.Symbols, Symbol{c.U64(), uint64(c.U32()), string(c.CString())})
	}
	if (f.Kind == FileELF || f.Kind == FileModule) && c.Len() > 0 {
		f.MinOffset, f.HasMinOffset = c.U64(), true
	}
	return path
}

// decodeFileProto reads the message FileFeature of record_file.proto.
func decodeFileProto(c *cursor.Cursor, f *File) (path string) {
	for field := range protowire.Fields(c) {
		switch field.Number {
		case 1:
			path = string(field.Body.Rest())
		case 2:
			f.Kind = FileKind(field.Value)
		case 3:
			f.MinAddr = field.Value
		case 4:
			if s := decodeSymbolProto(&field.Body); s.Size > 0 && s.Name != "" {
				f.Symbols = append(f.Symbols, s)
			}
		case 6, 7: // what only an ELF file or a module has
			f.HasMinOffset = true
			for inner := range protowire.Fields(&field.Body) {
				if inner.Number == 1 {
					f.MinOffset = inner.Value
				}
			}
		}
		if !field.Body.OK() {
			c.Fail("field %d: %v", field.Number, field.Body.Err())
		}
	}
	return path
}

func decodeSymbolProto(c *cursor.Cursor) (s Symbol) {
	for field := range protowire.Fields(c) {
		switch field.Number {
		case 1:
			s.Addr = field.Value
		case 2:
			s.Size = field.Value
		case 3:
			s.Name = string(field.Body.Rest())
		}
	}
	return s
}
