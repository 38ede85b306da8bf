package exidx

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/symreplay/symreplay/internal/unwinding/step"
)

const (
	finish = 0xb0

	sp = 13
	lr = 14
	pc = 15
)

// machine runs opcodes on symbols, so that the result serves every sample.
type machine struct {
	regs [16]step.Value // sp is the ABI's vsp
	via  step.Value
	err  error
}

// Decode turns unwinding opcodes into a rule (EHABI, "Frame unwinding
// instructions"). The error is ErrCantUnwind for "refuse to unwind", or names
// the opcode at fault. It is linear, and allocates only for an error.
func Decode(opcodes []byte) (step.Rule, error) {
	var m machine
	for reg := range uint8(pc) {
		m.regs[reg] = step.In(reg)
	}
	for off := 0; off < len(opcodes) && opcodes[off] != finish; {
		size := m.run(opcodes[off:])
		if errors.Is(m.err, ErrCantUnwind) {
			return step.Rule{}, m.err
		} else if m.err != nil {
			return step.Rule{}, fmt.Errorf("opcode %#02x at byte %d: %w", opcodes[off], off, m.err)
		}
		off += size
	}
	rule := step.Rule{Source: step.EXIDX, SP: m.regs[sp], Return: cmp.Or(m.regs[pc], m.regs[lr]), Via: m.via}
	for reg := uint8(4); reg <= 11; reg++ {
		rule.Set(reg, m.regs[reg])
	}
	return rule, nil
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
		m.regs[sp] = m.regs[op&15]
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
func (m *machine) vsp() *step.Value {
	vsp := &m.regs[sp]
	if vsp.Kind == step.Saved {
		if m.via.Kind != step.Lost {
			m.err = errTooDeep
		}
		m.via, *vsp = *vsp, step.In(step.Via)
	}
	return vsp
}

func (m *machine) add(n int32) { m.vsp().Off += n }

func (m *machine) pop(set uint16) {
	vsp := *m.vsp()
	m.add(4 * int32(bits.OnesCount16(set))) // a popped sp overrides this
	for ; set != 0; set &= set - 1 {
		m.regs[bits.TrailingZeros16(set)] = step.At(vsp.Reg, vsp.Off)
		vsp.Off += 4
	}
}
