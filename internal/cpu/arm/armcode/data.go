package armcode

import "encoding/binary"

// skipPadding returns the first address from addr on that holds no nop.
func (c *Code) skipPadding(addr uint32) uint32 {
	for range 3 {
		h, _ := c.half(addr &^ 1)
		next, _ := c.half(addr&^1 + 2)
		switch w := h<<16 | next; {
		case addr&1 != 0 && (h == 0xbf00 || h == 0x46c0):
			addr += 2
		case addr&1 != 0 && w == 0xf3af8000, addr&1 == 0 && w == 0xf000e320:
			addr += 4
		}
	}
	return addr
}

// isData reports whether the word at addr belongs to a literal pool, which is so
// if an instruction within a load's reach before it reads it.
func (e *explorer) isData(addr uint32) bool {
	if addr&2 != 0 {
		return false
	}
	e.budget -= 16 // known or not, so that the answer never depends on earlier questions
	data, ok := e.loaded[place{e.ID, addr}]
	if !ok {
		data = e.Code.isLoaded(addr, 2)
		e.loaded[place{e.ID, addr}] = data
	}
	return data
}

// isLoaded scans for the load. Small constants often read as loads themselves, so
// it asks the same of the first few, as many as doubts says.
func (c *Code) isLoaded(addr uint32, doubts int) bool {
	const reach = 4096 + 8
	word, thumb := addr&^3, addr&1
	before := min(word-c.Addr, reach) &^ 3
	text := c.bytes(word-before, before)
	for i := len(text) - 4; i >= 0; i -= 4 - 2*int(thumb) {
		// All but Thumb's short load name pc in one half: Thumb's first, ARM's second.
		h := uint32(binary.LittleEndian.Uint16(text[i+2-2*int(thumb):]))
		at := word - before + uint32(i) | thumb
		short := h>>11 == 9 && (at+4)&^3+h&0xff*4 == word
		if !short && (h&0x1f != 0x1f || thumb == 1 && !isWide(h)) {
			continue
		}
		in := c.decode(at, 0)
		if in.op != opLiteral || word-uint32(in.imm) >= uint32(in.size) || c.previous(at+uint32(in.length)) != at {
			continue
		}
		if doubts == 0 || !c.isLoaded(at&^2, 0) {
			return true
		}
		doubts--
	}
	return false
}
