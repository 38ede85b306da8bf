package cfi

import (
	"debug/elf"
	"encoding/binary"

	"github.com/symreplay/symreplay/internal/cursor"
	"github.com/symreplay/symreplay/internal/elffile"
)

// header is a decoded .eh_frame_hdr.
type header struct {
	addr    uint64
	ehFrame uint64
	// table holds sorted pairs of a function's start and its FDE's address,
	// each a little-endian int32 relative to addr. Linkers write nothing else on
	// little-endian targets; for other forms it is empty and the section is
	// indexed instead.
	table []byte
}

func findHeader(f *elffile.File) (header, bool) {
	if seg := f.Segment(elf.PT_GNU_EH_FRAME); seg != nil {
		return parseHeader(f.At(seg.Addr), seg.Addr, f.AddrSize, f.BigEndian)
	}
	return header{}, false
}

func parseHeader(data []byte, addr uint64, addrSize int, bigEndian bool) (header, bool) {
	c := cursor.New(".eh_frame_hdr", data, bigEndian)
	version, frameEnc, countEnc, tableEnc := c.U8(), c.U8(), c.U8(), c.U8()
	bases := bases{section: addr, data: addr, addrSize: addrSize}
	h := header{addr: addr, ehFrame: bases.pointer(&c, frameEnc)}
	if version != 1 || c.Err() != nil {
		return header{}, false
	}
	if countEnc == peOmit || tableEnc != peDataRel|peSData4 || bigEndian {
		return h, true
	}
	if count := bases.pointer(&c, countEnc); c.Err() == nil && count <= uint64(len(data)-c.Off())/8 {
		h.table = data[c.Off():][:count*8]
	}
	return h, true
}

// search returns the index of the last entry that starts at or before addr, or -1.
func (h *header) search(addr uint64) int {
	want := int64(addr - h.addr)
	base, n := 0, len(h.table)/8
	for n > 1 {
		half := n / 2
		// Masking in place of a branch: the outcome is a coin toss.
		base += half &^ int((want-h.start(base+half))>>63)
		n -= half
	}
	if h.start(base) > want {
		return -1
	}
	return base
}

func (h *header) start(i int) int64 {
	return int64(int32(binary.LittleEndian.Uint32(h.table[i*8:])))
}

// offset returns where entry i's FDE lies in .eh_frame.
func (h *header) offset(i int) uint64 {
	return h.addr + uint64(int32(binary.LittleEndian.Uint32(h.table[i*8+4:]))) - h.ehFrame
}
