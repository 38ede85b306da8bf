package dwarf

import (
	"math"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

// blockRows is the most rows in a block of a line table.
const blockRows = 24

// A rowBuffer receives the rows of a block: where the code from each offset on
// comes from. Offsets count from the block's first row.
type rowBuffer struct {
	offsets [blockRows]uint16
	places  [blockRows]place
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
	t := lookUp(f.d, &f.specials, k)
	if t == nil {
		t = new(specialOpcodes)
		for op := int(k.opcodeBase); op < len(t); op++ {
			n := op - int(k.opcodeBase)
			t[op].addr = uint16(n / int(k.lineRange) * int(k.step))
			t[op].line = int16(n%int(k.lineRange) + int(k.lineBase))
		}
		t = keep(f.d, &f.specials, k, t, 4*len(t))
	}
	return t
}

// Standard opcodes, and then the extended ones that follow opExtended.
const (
	opExtended       = 0
	opCopy           = 1
	opAdvancePC      = 2
	opAdvanceLine    = 3
	opSetFile        = 4
	opSetColumn      = 5
	opNegateStmt     = 6
	opConstAddPC     = 8
	opFixedAdvancePC = 9

	opEndSequence      = 1
	opSetAddress       = 2
	opSetDiscriminator = 4
)

// Why run stopped.
const (
	stopFull     = iota // the block is full
	stopJump            // a row lies before the one before it
	stopSequence        // a sequence ended
	stopEnd             // the program ended, or is damaged
)

// run executes instructions from s, which is taken to be a row, to the first
// row that does not fit in the block, at which it leaves s. It returns how many
// rows it stored, and where their code ends. Of several rows at one address
// only the last is kept. With a nil buffer it stops at the very next row.
func (p *lineProgram) run(c *cursor.Cursor, s *lineState, rows *rowBuffer) (n int, end uint64, stop int) {
	c.Seek(uint64(s.pos))
	code, i := c.Rest(), 0
	base, addr, last, at := s.addr, s.addr, s.addr, s.place
	if rows != nil {
		rows.offsets[0], rows.places[0] = 0, at
	}
	for stop = stopEnd; i < len(code); {
		op := code[i]
		i++
		// The usual instructions are done in place, the rest by execute.
		short := i+2 < len(code) && code[i] < 0x80
		switch {
		case op >= p.opcodeBase:
			addr += uint64(p.special[op].addr)
			at.line += uint32(p.special[op].line)
		case op == opSetColumn && short:
			at.column, i = uint32(code[i]), i+1
			continue
		case op == opNegateStmt:
			continue
		case op == opCopy:
		case op == opAdvanceLine && short:
			at.line, i = at.line+uint32(int8(code[i]<<1)>>1), i+1
			continue
		case op == opAdvanceLine && i+1 < len(code) && code[i] >= 0x80 && code[i+1] < 0x80:
			at.line, i = at.line+uint32(int16(uint16(code[i]&0x7f)<<2|uint16(code[i+1])<<9)>>2), i+2
			continue
		case op == opSetFile && short:
			at.file, i = uint32(code[i]), i+1
			continue
		case op == opExtended && short && code[i] == 2 && code[i+1] == opSetDiscriminator:
			i += 3
			continue
		default:
			s.addr, s.place = addr, at
			c.Seek(uint64(s.pos + i))
			ended := p.execute(op, c, s)
			addr, at, i = s.addr, s.place, c.Off()-s.pos
			if !ended {
				continue
			}
			stop, rows = stopSequence, nil
		}
		if addr < last {
			stop = why(stop, stopJump)
			break
		}
		if addr != last {
			n++
		}
		last = addr
		if rows == nil || uint(n) >= blockRows || addr-base >= math.MaxUint16 {
			stop = why(stop, stopFull)
			break
		}
		rows.offsets[n], rows.places[n] = uint16(addr-base), at
	}
	*s = lineState{s.pos + i, addr, at}
	return n, last, stop
}

// why returns the reason for stopping at a row, which the end of a sequence outranks.
func why(stop, reason int) int {
	if stop == stopSequence {
		return stop
	}
	return reason
}

// execute executes a standard or extended opcode (6.2.5.2, 6.2.5.3) that adds no
// row, or ends a sequence, which it reports.
func (p *lineProgram) execute(op uint8, c *cursor.Cursor, s *lineState) (ended bool) {
	switch op {
	case opExtended:
		size := c.ULEB()
		if size == 0 {
			break
		}
		switch c.U8() {
		case opEndSequence:
			c.Skip(size - 1)
			return c.OK()
		case opSetAddress:
			s.addr = c.Uint(int(min(size-1, 9)))
		default:
			c.Skip(size - 1)
		}
	case opAdvancePC:
		s.addr += c.ULEB() * p.step
	case opAdvanceLine:
		s.line += uint32(c.SLEB())
	case opSetFile:
		s.file = uint32(min(c.ULEB(), noFile))
	case opSetColumn:
		s.column = uint32(c.ULEB())
	case opConstAddPC:
		s.addr += uint64(p.special[255].addr)
	case opFixedAdvancePC:
		s.addr += uint64(c.U16())
	default:
		for range p.operands[op-1] {
			c.ULEB()
		}
	}
	return false
}
