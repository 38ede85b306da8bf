package dwarf

import (
	"github.com/symreplay/symreplay/internal/cursor"
)

// A row says where the code from an address on comes from.
type row struct {
	offset uint32 // from the start of its block
	place
}

// lineState holds the registers of a line program (6.2.2) that matter here.
type lineState struct {
	pos  int // of the next instruction
	addr uint64
	place
}

// A lineProgram holds the constants that a line table's instructions depend on.
type lineProgram struct {
	start, end int
	step       uint64 // minimum_instruction_length
	opcodeBase uint8
	operands   []byte // how many each standard opcode has, from opcode 1
	special    *specialOpcodes
}

// specialOpcodes says how far each special opcode (6.2.5.1) moves.
type specialOpcodes [256]struct {
	addr uint16
	line int16
}

type specialKey struct {
	step, opcodeBase, lineRange uint8
	lineBase                    int8
}

// specialOpcodes returns a table that the units of one compiler share.
func (f *file) specialOpcodes(k specialKey) *specialOpcodes {
	t := f.specials[k]
	if t == nil {
		t = new(specialOpcodes)
		for op := int(k.opcodeBase); op < len(t); op++ {
			n := op - int(k.opcodeBase)
			t[op].addr = uint16(n / int(k.lineRange) * int(k.step))
			t[op].line = int16(n%int(k.lineRange) + int(k.lineBase))
		}
		f.specials[k] = t
		f.d.hold(4 * len(t))
	}
	return t
}

// Why run stopped.
const (
	stopFull     = iota // the rows are used up
	stopJump            // a row lies before the one before it, or too far on
	stopSequence        // a sequence ended
	stopEnd             // the program ended, or is damaged
)

// run executes instructions from s, which is taken to be a row, until it has
// come to len(rows) more of them. It stores all but the last, at which it leaves
// s, and returns how many it stored and where their code ends. Of several rows
// at one address only the last is kept.
func (p *lineProgram) run(c *cursor.Cursor, s *lineState, rows []row) (n int, end uint64, stop int) {
	c.Seek(uint64(s.pos))
	code, i := c.Rest(), 0
	base, addr, last, at := s.addr, s.addr, s.addr, s.place
	rows[0] = row{0, at}
	for left := len(rows); ; {
		if i >= len(code) {
			stop = stopEnd
			break
		}
		op := code[i]
		i++
		if op >= p.opcodeBase {
			addr += uint64(p.special[op].addr)
			at.line += uint32(p.special[op].line)
		} else if op != 1 { // copy
			if i+1 < len(code) && code[i] < 0x80 && op != 0 {
				// Most operands take one byte.
				switch op {
				case 5: // set_column
					at.column = uint32(code[i])
					i++
					continue
				case 6: // negate_stmt
					continue
				case 3: // advance_line
					at.line += uint32(int8(code[i]<<1) >> 1)
					i++
					continue
				}
			}
			s.addr, s.place = addr, at
			c.Seek(uint64(s.pos + i))
			ended := p.execute(op, c, s)
			addr, at, i = s.addr, s.place, c.Off()-s.pos
			if !ended {
				continue
			}
			stop, left = stopSequence, 1
		}
		if addr < last || addr-base > 1<<32-1 {
			stop = max(stop, stopJump)
			break
		}
		if addr != last {
			n++
		}
		last = addr
		if left--; left == 0 {
			break
		}
		rows[n] = row{uint32(addr - base), at}
	}
	*s = lineState{s.pos + i, addr, at}
	return n, last, stop
}

// execute executes a standard or extended opcode (6.2.5.2, 6.2.5.3) that adds no
// row, or ends a sequence, which it reports.
func (p *lineProgram) execute(op uint8, c *cursor.Cursor, s *lineState) (ended bool) {
	switch op {
	case 0:
		size := c.ULEB()
		if size == 0 {
			break
		}
		switch c.U8() {
		case 1: // end_sequence
			c.Skip(size - 1)
			return c.OK()
		case 2: // set_address
			s.addr = c.Uint(int(min(size-1, 9)))
		default:
			c.Skip(size - 1)
		}
	case 2: // advance_pc
		s.addr += c.ULEB() * p.step
	case 3: // advance_line
		s.line += uint32(c.SLEB())
	case 4: // set_file
		s.file = uint32(min(c.ULEB(), noFile))
	case 5: // set_column
		s.column = uint32(c.ULEB())
	case 6: // negate_stmt
	case 8: // const_add_pc
		s.addr += uint64(p.special[255].addr)
	case 9: // fixed_advance_pc
		s.addr += uint64(c.U16())
	default:
		for range p.operands[op-1] {
			c.ULEB()
		}
	}
	return false
}
