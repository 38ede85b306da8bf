package armcode

import "encoding/binary"

// LooksThumb guesses the instruction set at addr, for a profiler that is not
// told: perf records no status register. Most ARM instructions have the
// condition "always" in their top four bits, where Thumb has only a few kinds
// of instruction. It reads a few dozen words.
func (p *Program) LooksThumb(addr uint32) bool {
	c := &p.Code
	if addr&2 != 0 {
		return true
	}
	const reach = 12
	score := 0
	for i := -reach; i <= reach; i++ {
		if b := c.bytes(addr+uint32(4*i), 4); b != nil {
			weight := reach + 1 - max(i, -i)
			score += weight * weight * armEvidence(binary.LittleEndian.Uint32(b))
		}
	}
	return score <= 0
}

// armEvidence is positive for a word typical of ARM code, negative for one
// typical of Thumb, and zero for what may as well be a literal.
func armEvidence(w uint32) int {
	switch top := w >> 24; {
	case top == 0 || top == 0xff:
		return 0
	case top >= 0xe1 && top <= 0xe5, top == 0xeb && w>>20&15 == 0, w>>20 == 0xebf:
		return 3
	case top>>4 == 0xe:
		return 1
	case top>>4 < 0xe && top&15 == 0xa && (w>>16&0xff == 0 || w>>16&0xff == 0xff): // a near branch
		return 2
	}
	return -2
}
