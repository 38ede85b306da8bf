package cfi

import (
	"encoding/binary"
	"slices"
)

const (
	testSectionAddr = 0x8000
	testFunction    = 0x1000
)

// layout says how to lay out a section with one CIE and one FDE, for 256 bytes of
// code at testFunction. The CIE sets CFA = r7+8, and puts r16 at CFA-8.
type layout struct {
	debug, wide, bigEndian bool
	addrSize               int
	version                byte
	aug                    string
	augData                []byte
	enc                    byte
}

var usualLayout = layout{version: 1, aug: "zR", augData: []byte{pePCRel | peSData4}, enc: pePCRel | peSData4}

func (l layout) number(b []byte, size int, v uint64) []byte {
	word := binary.LittleEndian.AppendUint64(nil, v)[:size]
	if l.bigEndian {
		slices.Reverse(word)
	}
	return append(b, word...)
}

func (l layout) encoded(b []byte, v uint64) []byte {
	switch l.enc & peFormat {
	case peULEB128:
		return binary.AppendUvarint(b, v)
	case peSLEB128:
		return append(b, byte(v)|0x80, byte(v>>7)|0x80, byte(v>>14)&0x7f)
	case peAbsPtr:
		return l.number(b, l.addrSize, v)
	}
	return l.number(b, 1<<(l.enc&7-1), v)
}

// entry appends an entry whose body, after the ID, fill appends.
func (l layout) entry(b []byte, id func(at int) uint64, fill func([]byte) []byte) []byte {
	size, idSize := 4, 4
	if l.wide {
		b, size = append(b, 0xff, 0xff, 0xff, 0xff), 8
		if l.debug {
			idSize = 8
		}
	}
	at := len(b) + size
	b = fill(l.number(l.number(b, size, 0), idSize, id(at)))
	copy(b[at-size:], l.number(nil, size, uint64(len(b)-at)))
	return b
}

func (l layout) bytes(program ...byte) []byte {
	if l.addrSize == 0 {
		l.addrSize = 8
	}
	cieID, ciePointer := func(int) uint64 { return 0 }, func(at int) uint64 { return uint64(at) }
	if l.debug {
		cieID, ciePointer = func(int) uint64 { return 1<<64 - 1 }, cieID
	}
	hasData := len(l.aug) > 0 && l.aug[0] == 'z'
	b := l.entry(nil, cieID, func(b []byte) []byte {
		b = append(append(append(b, l.version), l.aug...), 0)
		if l.version == 4 {
			b = append(b, byte(l.addrSize), 0)
		}
		b = append(b, 1, 0x78, 16)
		if hasData {
			b = append(append(b, byte(len(l.augData))), l.augData...)
		}
		return append(b, 0x0c, 7, 8, 0x90, 1)
	})
	return l.entry(b, ciePointer, func(b []byte) []byte {
		start := uint64(testFunction)
		switch l.enc & peBase {
		case pePCRel:
			start -= testSectionAddr + uint64(len(b))
		case peAligned:
			b = append(b, make([]byte, -len(b)&(l.addrSize-1))...)
		}
		b = l.encoded(l.encoded(b, start), 256)
		if hasData {
			b = append(b, 2, 0xaa, 0xbb)
		}
		return append(b, program...)
	})
}

func (l layout) info(data []byte) *Info {
	in := &Info{}
	s := in.newSection(".eh_frame", data, 8, l.bigEndian)
	s.eh, s.addr = !l.debug, testSectionAddr
	if l.addrSize != 0 {
		s.addrSize = l.addrSize
	}
	in.sources = append(in.sources, func() (*section, error) { return s, nil })
	return in
}

func (l layout) with(program ...byte) *Info { return l.info(l.bytes(program...)) }
