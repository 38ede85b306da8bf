package cfi

import (
	"encoding/binary"
	"math/bits"

	"github.com/symreplay/symreplay/internal/read/cursor"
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

// buckets narrows a search to a few entries, in place of the dozen cache misses
// of a binary search. It divides the code into equal stretches.
type buckets struct {
	low   int64
	shift uint
	// first[k] counts the entries that start before stretch k.
	first []uint32
}

func (h *header) newBuckets() buckets {
	const entriesEach = 2
	n := len(h.table) / 8
	b := buckets{low: h.start(0)}
	span := uint64(max(h.start(n-1)-b.low, 0))
	b.shift = uint(bits.Len64(span / uint64(n/entriesEach+1)))
	b.first = make([]uint32, span>>b.shift+2)
	for i := range n {
		// Only a damaged table is out of order, and has entries outside the span.
		b.first[min(uint64(h.start(i)-b.low), span)>>b.shift+1]++
	}
	for k := range b.first[1:] {
		b.first[k+1] += b.first[k]
	}
	return b
}

// search returns the index of the last entry that starts at or before addr, or -1.
func (h *header) search(b *buckets, addr uint64) int {
	want := int64(addr - h.addr)
	if want < b.low {
		return -1
	}
	k := min((uint64(want)-uint64(b.low))>>b.shift, uint64(len(b.first)-2))
	low, high := int(b.first[k]), int(b.first[k+1])
	for low < high {
		if mid := (low + high) / 2; h.start(mid) <= want {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low - 1
}

func (h *header) start(i int) int64 {
	return int64(int32(binary.LittleEndian.Uint32(h.table[i*8:])))
}

// offset returns where entry i's FDE lies in .eh_frame.
func (h *header) offset(i int) uint64 {
	return h.addr + uint64(int32(binary.LittleEndian.Uint32(h.table[i*8+4:]))) - h.ehFrame
}
