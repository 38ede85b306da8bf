package armcode

import "github.com/symreplay/symreplay/internal/cpu"

// guessMode returns addr with the Thumb bit that it seems to need, and whether
// that is beyond doubt. Most ARM instructions have the condition "always" in
// their top four bits, where Thumb has only a few kinds of instruction.
func (p *Program) guessMode(addr uint32) (guess uint32, sure bool) {
	const (
		reach = 12
		toARM = 0x4778 // bx pc, the Thumb entrance of a stub
	)
	c := &p.Code
	start, size := addr-4*reach, uint32(8*reach+4)
	if p.Function != nil {
		if from, to, ok := p.Function(addr); ok {
			start, size = from, to-from
		}
	}
	if h, _ := c.half(addr); addr&2 != 0 || start&2 != 0 || h == toARM {
		return addr | 1, true
	}
	if c.leadsToARMJump(addr) {
		return addr, true
	}
	score, total := 0, 0
	for i := -reach; i <= reach; i++ {
		if at := addr + uint32(4*i); at-start < size {
			weight := reach + 1 - max(i, -i)
			score += weight * weight * armEvidence(c.word(at))
			total += weight * weight
		}
	}
	if score > 0 {
		return addr, score > 2*total && armEvidence(c.word(addr)) > 0
	}
	return addr | 1, 2*score < -3*total
}

// InterruptedAnyMode is Interrupted for a profiler that is not told the
// instruction set: perf records no status register. Where the code around addr
// leaves doubt, it is read both ways, and the answer is a guess.
func (p *Program) InterruptedAnyMode(addr uint32) cpu.Plan {
	addr, sure := p.guessMode(addr)
	likely := p.Interrupted(addr)
	if sure {
		return likely
	}
	other := p.Interrupted(addr ^ 1)
	if other.Verdict != cpu.Sure && (other.Verdict != cpu.Conditional || likely.Verdict == cpu.Sure) {
		return likely
	}
	if len(likely.Rules) == 1 && other.Rules[0].SameFrame(&likely.Rules[0]) {
		likely.Verdict = cpu.Sure
		return likely
	}
	// Thumb code may well begin here, behind ARM code.
	if addr&1 != 0 || armEvidence(p.Code.word(addr)) >= 0 {
		for i := range other.Rules {
			other.Rules[i].Rank = 1
		}
	}
	return cpu.Plan{Rules: append(likely.Rules, other.Rules...)}
}

// leadsToARMJump reports whether a few plain ARM instructions at addr end in a
// return or a stub's jump. Stubs are too short to outweigh their neighbours.
func (c *Code) leadsToARMJump(addr uint32) bool {
	const longestStub = 5
	for i := range uint32(longestStub) {
		w := c.word(addr + 4*i)
		if w&0xfffffff0 == 0xe12fff10 || w&0xff50f000 == 0xe510f000 || w == 0xe08ff00c { // bx, ldr pc, add pc, pc, ip
			return true
		}
		if armEvidence(w) <= 0 {
			break
		}
	}
	return false
}

// armEvidence is positive for a word typical of ARM code, negative for one
// typical of Thumb, and zero for what may as well be a literal, or either.
func armEvidence(w uint32) int {
	top, low := w>>24, w&0xffff
	switch {
	case top == 0 || top == 0xff:
		return 0
	case top >= 0xe1 && top <= 0xe5:
		return 3
	case w>>16 == 0xea00, w>>16 == 0xeaff, w>>20 == 0xebf: // a near b or bl
		return 3
	case w>>20 == 0xeb0, w>>16 == 0xe92d, w>>16 == 0xe8bd: // bl, push, pop: or their like in Thumb
		return 1
	case top>>1 == 0xfa>>1 && low>>11 != 0x1e && (w>>20+1)&15 < 2: // a near blx, and no end of Thumb's bl
		return 1
	case top>>4 == 0xe && top >= 0xe8, top == 0xf2, top == 0xf3, top == 0xf4:
		return 0 // Both sets encode VFP, NEON and ldm so.
	case top>>4 == 0xe:
		return 2
	case top&15 == 0xa && (w>>16&0xff == 0 || w>>16&0xff == 0xff) && low>>12 != 0xe: // a near branch
		return 2
	case top>>4 < 0xe && top>>4 != 4 && top>>4 != 6 && top&14 == 4: // a conditional ldr or str
		return 0
	case top>>4 < 0xe && (top&15 == 1 || top&15 == 3) && w>>20&0xf == 0xa && w>>16&15 == 0: // a conditional mov
		return 1
	}
	return -2
}
