package plt

import "encoding/binary"

const (
	arm64BTI   = 0xd503245f // bti c
	arm64NOP   = 0xd503201f
	arm64BrX17 = 0xd61f0220
	arm64BRK   = 0xd4207d00 // mold's filler
	// With BTI and pointer authentication: bti, adrp, ldr, add, autia1716, br.
	arm64MaxWords = 6
)

// appendARM64 finds each "adrp x16, page; ldr x17, [x16, offset]; ...; br x17".
// The table's header has that form too, but its slot has no relocation.
func appendARM64(stubs []Stub, code []byte, addr uint64) []Stub {
	words := len(code) / 4
	word := func(i int) uint32 {
		if i < 0 || i >= words {
			return 0
		}
		return binary.LittleEndian.Uint32(code[4*i:]) // in big-endian files too
	}
	for i := 0; i < words; i++ {
		adrp, ldr := word(i), word(i+1)
		if adrp&0x9f00001f != 0x90000010 || ldr&0xbfc003ff != 0xb9400211 {
			continue
		}
		pages := int64(int32((adrp>>5&0x7ffff<<2|adrp>>29&3)<<11) >> 11)
		slot := (addr+4*uint64(i))&^0xfff + uint64(pages<<12) + uint64(ldr>>10&0xfff)<<(ldr>>30)
		start, end := i, i+2
		if word(i-1) == arm64BTI {
			start--
		}
		for end < start+arm64MaxWords && end < words && word(end-1) != arm64BrX17 {
			end++
		}
		for end < start+arm64MaxWords && (word(end) == arm64NOP || word(end) == arm64BRK) {
			end++
		}
		stubs = append(stubs, Stub{Start: addr + 4*uint64(start), Size: uint32(4 * (end - start)), Slot: slot})
		i = end - 1
	}
	return stubs
}
