package pclntab

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"iter"

	"github.com/symreplay/symreplay/internal/object"
)

const (
	magic118 = 0xfffffff0
	magic120 = 0xfffffff1
	magic116 = 0xfffffffa
	magic12  = 0xfffffffb
)

// ErrOld is the error for the table of a Go older than 1.18.
var ErrOld = errors.New("the pclntab is of a Go older than 1.18, which is not read")

// header is a pcHeader, with the tables that it points to.
type header struct {
	addr      uint64
	magic     uint32
	quantum   uint32 // the unit of code offsets
	count     uint64 // of functions
	namesAddr uint64

	names, units, files, values, functions []byte
}

// Present reports whether f is a Go binary. It reads only headers and notes.
func Present(f *object.Object) bool {
	for _, name := range [...]string{".gopclntab", ".go.buildinfo", ".noptrdata"} {
		if f.Section(name) != nil {
			return true
		}
	}
	if len(f.Sections) > 0 || f.ELF == nil {
		return false
	}
	for _, s := range f.ELF.Segments {
		notes := f.At(s.Addr)
		// Go's linker lists only one of its adjacent notes as a segment.
		if s.Type == elf.PT_NOTE && bytes.Contains(notes[:min(len(notes), 512)], []byte("Go\x00\x00")) {
			return true
		}
	}
	return false
}

// maxCandidates bounds the work on a file full of things that look like headers.
const maxCandidates = 16

// headers yields what may be f's table. An external linker merges it into
// .data.rel.ro, where it has to be searched for.
func headers(f *object.Object) iter.Seq2[header, error] {
	return func(yield func(header, error) bool) {
		for _, name := range [...]string{".gopclntab", ".data.rel.ro.gopclntab"} {
			if s := f.Section(name); s != nil {
				yield(readHeader(f, s.Addr))
				return
			}
		}
		pattern := []byte("\xff\xff\xff\x00\x00")
		if f.BigEndian {
			pattern = []byte("\xff\xff\xff")
		}
		found := 0
		for addr, data := range dataSegments(f, false) {
			for at := 0; found < maxCandidates; at++ {
				i := bytes.Index(data[at:], pattern)
				if i < 0 {
					break
				}
				at += i
				start := addr + uint64(at)
				if !f.BigEndian {
					start--
				}
				if start%4 != 0 {
					continue
				}
				if h, err := readHeader(f, start); err == nil {
					found++
					if !yield(h, nil) {
						return
					}
				}
			}
		}
	}
}

// dataSegments yields the address and the bytes of each segment, or of each that is
// writable, last first.
func dataSegments(f *object.Object, writable bool) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		const maxSegments = 32
		for i := min(len(f.Segments), maxSegments) - 1; i >= 0; i-- {
			if s := &f.Segments[i]; (s.Writable || !writable) && !yield(s.Addr, f.At(s.Addr)) {
				return
			}
		}
	}
}

var errMagic = errors.New("pclntab, offset 0x0: not the magic number of Go 1.18 to 1.26")

func readHeader(f *object.Object, addr uint64) (header, error) {
	data := f.At(addr)
	c := f.Cursor("pclntab", data)
	h := header{addr: addr, magic: c.U32()}
	switch h.magic {
	case magic118, magic120:
	case magic116, magic12:
		return h, ErrOld
	default:
		return h, errMagic
	}
	padding, quantum, addrSize := c.U16(), c.U8(), int(c.U8())
	h.quantum = uint32(quantum)
	if padding != 0 || quantum == 0 || quantum > 4 || addrSize != f.AddrSize {
		c.Fail("instructions of %d bytes and addresses of %d", quantum, addrSize)
	}
	h.count = c.Uint(f.AddrSize)
	c.Skip(2 * uint64(f.AddrSize)) // nfiles, textStart
	var offsets [6]uint64
	for i := range 5 {
		offsets[i] = c.Uint(f.AddrSize)
	}
	offsets[5] = uint64(len(data))
	if !c.OK() {
		return h, c.Err()
	}
	for i, table := range []*[]byte{&h.names, &h.units, &h.files, &h.values, &h.functions} {
		if offsets[i] > offsets[i+1] || offsets[i+1] > uint64(len(data)) {
			return h, fmt.Errorf("pclntab: its table %d, at offset %#x, is out of order or beyond the file's end", i, offsets[i])
		}
		*table = data[offsets[i]:offsets[i+1]]
	}
	if h.count == 0 || h.count >= uint64(len(h.functions)/8) {
		return h, fmt.Errorf("pclntab: %d functions claimed in %d bytes", h.count, len(h.functions))
	}
	h.namesAddr = addr + offsets[0]
	return h, nil
}
