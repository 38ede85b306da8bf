package exidx

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/symreplay/symreplay/internal/cpu/arm/armframe"
)

const finish = 0xb0

// machine runs opcodes on symbols, so that the result serves every sample.
type machine struct {
	rule armframe.Rule // Regs[SP] is the ABI's vsp
	err  error
}

// Decode turns unwinding opcodes into a rule (EHABI, "Frame unwinding
// instructions"). The error is ErrCantUnwind for "refuse to unwind", or names
// the opcode at fault. It is linear, and allocates only for an error.
func Decode(opcodes []byte) (armframe.Rule, error) {
	var m machine
	for reg := range uint8(armframe.PC) {
		m.rule.Regs[reg] = armframe.In(reg)
	}
	for off := 0; off < len(opcodes) && opcodes[off] != finish; {
		size := m.run(opcodes[off:])
		if errors.Is(m.err, ErrCantUnwind) {
			return armframe.Rule{}, m.err
		} else if m.err != nil {
			return armframe.Rule{}, fmt.Errorf("opcode %#02x at byte %d: %w", opcodes[off], off, m.err)
		}
		off += size
	}
	regs := &m.rule.Regs
	if regs[armframe.PC].Kind == armframe.Lost {
		regs[armframe.PC], regs[armframe.LR] = regs[armframe.LR], armframe.Value{}
	}
	for _, scratch := range [...]uint8{0, 1, 2, 3, armframe.IP, armframe.LR} {
		if regs[scratch] == armframe.In(scratch) {
			regs[scratch] = armframe.Value{}
		}
	}
	return m.rule, nil
}

var (
	errSpare   = errors.New("it is reserved")
	errCut     = errors.New("its operand is missing")
	errTooDeep = errors.New("the frame is found through more than one saved pointer")
	errHuge    = errors.New("the frame is larger than 1 GiB")
)

// run runs the first opcode, and returns its size.
func (m *machine) run(code []byte) int {
	op := code[0]
	count := int32(op&7) + 1
	switch {
	case op < 0x40:
		m.add(int32(op)*4 + 4)
	case op < 0x80:
		m.add(-int32(op&0x3f)*4 - 4)
	case op < 0x90, op == 0xb1, op == 0xb3, op >= 0xc6 && op <= 0xc9:
		if len(code) < 2 {
			m.err = errCut
		} else {
			m.runLong(op, code[1])
		}
		return 2
	case op < 0xa0 && op != 0x9d && op != 0x9f:
		m.rule.Regs[armframe.SP] = m.rule.Regs[op&15]
	case op&0xf0 == 0xa0:
		m.pop((1<<count-1)<<4 | uint16(op&8)<<11)
	case op == 0xb2:
		n, size := binary.Uvarint(code[1:])
		if size <= 0 {
			m.err = errCut
		} else if n >= 1<<28 {
			m.err = errHuge
		}
		m.add(0x204 + int32(n)*4)
		return 1 + size
	case op == 0xb4: // the return address's authentication code
		m.add(4)
	case op == 0xb5: // vsp is that code's modifier
	case op&0xf8 == 0xb8: // VFP registers, with the format word of fstmfdx
		m.add(8*count + 4)
	case op >= 0xc0 && op <= 0xc5, op&0xf8 == 0xd0: // iWMMXt and VFP registers
		m.add(8 * count)
	default:
		m.err = errSpare
	}
	return 1
}

func (m *machine) runLong(op, arg byte) {
	count := int32(arg&15) + 1
	switch {
	case op == 0x80 && arg == 0:
		m.err = ErrCantUnwind
	case op < 0x90:
		m.pop(uint16(op&15)<<12 | uint16(arg)<<4)
	case (op == 0xb1 || op == 0xc7) && (arg == 0 || arg > 15):
		m.err = errSpare
	case op == 0xb1:
		m.pop(uint16(arg))
	case op == 0xc7: // iWMMXt control registers
		m.add(4 * int32(bits.OnesCount8(arg)))
	case op == 0xb3:
		m.add(8*count + 4)
	default:
		m.add(8 * count)
	}
}

// vsp returns the virtual sp as a sum, going through Via if it was loaded.
func (m *machine) vsp() *armframe.Value {
	vsp := &m.rule.Regs[armframe.SP]
	if vsp.Kind == armframe.Saved {
		if m.rule.Via.Kind != armframe.Lost {
			m.err = errTooDeep
		}
		m.rule.Via, *vsp = *vsp, armframe.In(armframe.Via)
	}
	return vsp
}

func (m *machine) add(n int32) { m.vsp().Off += n }

func (m *machine) pop(set uint16) {
	vsp := *m.vsp()
	m.add(4 * int32(bits.OnesCount16(set))) // a popped sp overrides this
	for ; set != 0; set &= set - 1 {
		m.rule.Regs[bits.TrailingZeros16(set)] = armframe.At(vsp.Reg, vsp.Off)
		vsp.Off += 4
	}
}
