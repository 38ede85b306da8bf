package pclntab

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/symreplay/symreplay/internal/object"
)

// module is what is needed of the runtime's moduledata, which no symbol points
// to in a stripped file.
type module struct {
	sections []textSection
	funcData uint64 // go:func.*, which the inline trees are offsets into
}

// A textSection holds the code offsets [from, to) at addr. There are several
// where the code is larger than a branch can reach.
type textSection struct{ from, to, addr uint64 }

// pointers reads addresses from a file's data. In a position-independent file
// lld leaves them zero, with the values in the relocations, and Apple's linker
// packs them into chains.
type pointers struct {
	f         *object.Object
	relocated map[uint64]uint64
}

func (p *pointers) at(addr uint64, index int) uint64 {
	addr += uint64(index * p.f.AddrSize)
	if v, ok := p.relocated[addr]; ok {
		return v
	}
	c := p.f.Cursor("", p.f.At(addr))
	return c.Uint(p.f.AddrSize)
}

// findModule finds the moduledata by its first two fields, which point to the
// header and to the names.
func findModule(f *object.Object, h *header) (module, error) {
	p := &pointers{f: f}
	pattern := appendWord(f, appendWord(f, nil, h.addr), h.namesAddr)
	search := func(addr uint64, data []byte) (module, bool) {
		if i := bytes.Index(data, pattern); i >= 0 {
			return p.readModule(addr+uint64(i), h)
		}
		return module{}, false
	}
	for _, name := range [...]string{".go.module", ".noptrdata"} {
		if s := f.Section(name); s != nil {
			if m, ok := search(s.Addr, f.At(s.Addr)); ok {
				return m, nil
			}
		}
	}
	for addr, data := range dataSegments(f, true) {
		if m, ok := search(addr, data); ok {
			return m, nil
		}
	}
	for _, addr := range p.relocate(h.addr) {
		if m, ok := p.readModule(addr, h); ok && p.at(addr, 1) == h.namesAddr {
			return m, nil
		}
	}
	return module{}, errors.New("pclntab: the runtime's moduledata, which says where the code lies, is missing or of an unknown layout")
}

func appendWord(f *object.Object, b []byte, v uint64) []byte {
	var order binary.AppendByteOrder = binary.LittleEndian
	if f.BigEndian {
		order = binary.BigEndian
	}
	if f.AddrSize == 4 {
		return order.AppendUint32(b, uint32(v))
	}
	return order.AppendUint64(b, v)
}

// relocate reads the relocations, and returns the places that point to target.
func (p *pointers) relocate(target uint64) (places []uint64) {
	p.relocated = map[uint64]uint64{}
	for place, value := range p.f.Pointers() {
		p.relocated[place] = value
		if value == target {
			places = append(places, place)
		}
	}
	return places[:min(len(places), maxCandidates)]
}

// Where fields lie, in words.
const (
	headerTextStart = 2 // after the first 8 bytes
	moduleText      = 22
	// Releases add fields before textsectmap without changing the magic number,
	// so it is recognised by its contents among these.
	moduleSectionsFirst, moduleSectionsLast = 39, 50

	maxTextSections = 1024
)

func (p *pointers) readModule(addr uint64, h *header) (m module, ok bool) {
	text := p.at(addr, moduleText)
	for i := moduleSectionsFirst; i <= moduleSectionsLast; i++ {
		list, n := p.at(addr, i), p.at(addr, i+1)
		if n == 0 || n > maxTextSections || p.at(addr, i+2) != n || text == 0 || p.at(list, 0) != 0 || p.at(list, 2) != text {
			continue
		}
		for j := range int(n) {
			m.sections = append(m.sections, textSection{p.at(list, 3*j), p.at(list, 3*j+1), p.at(list, 3*j+2)})
		}
		// Go 1.26 stopped filling in textStart, and put epclntab after gofunc.
		m.funcData = p.at(addr, i-1)
		if p.at(h.addr+8, headerTextStart) == 0 {
			m.funcData = p.at(addr, i-2)
		}
		return m, true
	}
	return m, false
}

// offsetOf turns a virtual address into the table's kind of code offset.
func (m *module) offsetOf(addr uint64) (offset uint64, ok bool) {
	for i := range m.sections {
		if s := &m.sections[i]; addr-s.addr < s.to-s.from {
			return addr - s.addr + s.from, true
		}
	}
	return 0, false
}

// addrOf is the reverse of offsetOf.
func (m *module) addrOf(offset uint64) (addr uint64, ok bool) {
	for _, s := range m.sections {
		if offset-s.from < s.to-s.from {
			return offset - s.from + s.addr, true
		}
	}
	return 0, false
}
