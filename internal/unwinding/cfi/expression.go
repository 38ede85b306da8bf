package cfi

import (
	"errors"

	"github.com/go-delve/delve/pkg/dwarf/op"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

// Limits on an expression. Real ones have about ten operations.
const (
	maxOperations = 1000
	maxOperands   = 64
)

// ErrUnavailable says that an expression needs a register or memory that its
// Context does not have.
var ErrUnavailable = errors.New("a value that the expression needs is not at hand")

// Context is the frame that an expression is evaluated in.
type Context interface {
	// Register returns a register by DWARF number.
	Register(n uint64) (uint64, bool)
	// Memory returns the unsigned number of size bytes at addr.
	Memory(addr uint64, size int) (uint64, bool)
	// Bias is what turns an ELF virtual address into a process address.
	Bias() uint64
}

func (m *Machine) expression(r Rule) cursor.Cursor {
	s := m.FDE.section
	c := s.cursor(m.FDE.cie+int(r.Value), len(s.data))
	return c.Sub(c.ULEB())
}

// Evaluate runs the expression of a rule of m.Row (DWARF 5, section 2.5), with
// initial on its stack. Delve's op package cannot serve here: it allocates, and
// knows only little-endian targets.
func (m *Machine) Evaluate(r Rule, ctx Context, initial ...uint64) (uint64, error) {
	e := evaluator{c: m.expression(r), ctx: ctx, size: int(m.cie.addrSize)}
	e.start = e.c.Off()
	for _, v := range initial {
		e.push(v)
	}
	for steps := 0; e.c.Len() > 0 && e.c.Err() == nil; steps++ {
		if steps == maxOperations {
			e.c.Fail("expression runs for more than the limit of %d operations", maxOperations)
			break
		}
		e.step(op.Opcode(e.c.U8()))
		if e.unavailable {
			return 0, ErrUnavailable
		}
	}
	result := e.pop()
	return result, e.c.Err()
}

type evaluator struct {
	c           cursor.Cursor
	ctx         Context
	start, size int
	unavailable bool
	n           int
	stack       [maxOperands]uint64
}

func (e *evaluator) push(v uint64) {
	if e.n == maxOperands {
		e.c.Fail("expression has more than the limit of %d operands", maxOperands)
		return
	}
	if e.size == 4 {
		v = uint64(uint32(v))
	}
	e.stack[e.n] = v
	e.n++
}

func (e *evaluator) peek(depth int) uint64 {
	if depth >= e.n {
		e.c.Fail("expression lacks an operand")
		return 0
	}
	return e.stack[e.n-1-depth]
}

func (e *evaluator) pop() uint64 {
	v := e.peek(0)
	e.n = max(e.n-1, 0)
	return v
}

func (e *evaluator) signed(v uint64) int64 {
	if e.size == 4 {
		return int64(int32(v))
	}
	return int64(v)
}

func (e *evaluator) register(n uint64) uint64 {
	v, ok := e.ctx.Register(n)
	e.unavailable = !ok && e.c.Err() == nil
	return v
}

func (e *evaluator) deref(size int) {
	addr := e.pop()
	if size < 1 || size > e.size {
		e.c.Fail("expression reads %d bytes at once", size)
	}
	if e.c.Err() == nil {
		v, ok := e.ctx.Memory(addr, size)
		e.unavailable = !ok
		e.push(v)
	}
}

func (e *evaluator) step(code op.Opcode) {
	c := &e.c
	if v, ok := e.operand(code); ok {
		e.push(v)
		return
	}
	switch code {
	case op.DW_OP_nop:
	case op.DW_OP_drop:
		e.pop()
	case op.DW_OP_swap:
		b, a := e.pop(), e.pop()
		e.push(b)
		e.push(a)
	case op.DW_OP_rot:
		top, second, third := e.pop(), e.pop(), e.pop()
		e.push(top)
		e.push(third)
		e.push(second)
	case op.DW_OP_deref:
		e.deref(e.size)
	case op.DW_OP_deref_size:
		e.deref(int(c.U8()))
	case op.DW_OP_abs:
		v := e.signed(e.pop())
		e.push(uint64(max(v, -v)))
	case op.DW_OP_neg:
		e.push(-e.pop())
	case op.DW_OP_not:
		e.push(^e.pop())
	case op.DW_OP_plus_uconst:
		e.push(e.pop() + c.ULEB())
	case op.DW_OP_skip, op.DW_OP_bra:
		if by := int(int16(c.U16())); code == op.DW_OP_skip || e.pop() != 0 {
			e.jump(c.Off() + by)
		}
	default:
		e.push(e.binary(code))
	}
}

func (e *evaluator) jump(to int) {
	if to < e.start {
		e.c.Fail("expression jumps out of itself")
		return
	}
	e.c.Seek(uint64(to))
}

// operand evaluates the operations that only push a value.
func (e *evaluator) operand(code op.Opcode) (uint64, bool) {
	c := &e.c
	switch {
	case op.DW_OP_lit0 <= code && code <= op.DW_OP_lit31:
		return uint64(code - op.DW_OP_lit0), true
	case op.DW_OP_reg0 <= code && code <= op.DW_OP_reg31:
		return e.register(uint64(code - op.DW_OP_reg0)), true
	case op.DW_OP_breg0 <= code && code <= op.DW_OP_breg31:
		return e.register(uint64(code-op.DW_OP_breg0)) + uint64(c.SLEB()), true
	case op.DW_OP_const1u <= code && code <= op.DW_OP_const8s:
		// Unsigned and signed in turn, for 1, 2, 4 and 8 bytes.
		n := code - op.DW_OP_const1u
		size := 1 << (n / 2)
		v := c.Uint(size)
		if spare := 64 - 8*size; n%2 == 1 {
			v = uint64(int64(v<<spare) >> spare)
		}
		return v, true
	}
	switch code {
	case op.DW_OP_addr:
		return c.Uint(e.size) + e.ctx.Bias(), true
	case op.DW_OP_constu:
		return c.ULEB(), true
	case op.DW_OP_consts:
		return uint64(c.SLEB()), true
	case op.DW_OP_regx:
		return e.register(c.ULEB()), true
	case op.DW_OP_bregx:
		return e.register(c.ULEB()) + uint64(c.SLEB()), true
	case op.DW_OP_dup:
		return e.peek(0), true
	case op.DW_OP_over:
		return e.peek(1), true
	case op.DW_OP_pick:
		return e.peek(int(c.U8())), true
	}
	return 0, false
}

func (e *evaluator) binary(code op.Opcode) uint64 {
	if code < op.DW_OP_and || code > op.DW_OP_ne {
		e.c.Fail("operation %#x has no meaning in call frame information", byte(code))
		return 0
	}
	b, a := e.pop(), e.pop()
	if b == 0 && (code == op.DW_OP_div || code == op.DW_OP_mod) {
		e.c.Fail("expression divides by zero")
		return 0
	}
	switch code {
	case op.DW_OP_and:
		return a & b
	case op.DW_OP_or:
		return a | b
	case op.DW_OP_xor:
		return a ^ b
	case op.DW_OP_plus:
		return a + b
	case op.DW_OP_minus:
		return a - b
	case op.DW_OP_mul:
		return a * b
	case op.DW_OP_div:
		return uint64(e.signed(a) / e.signed(b))
	case op.DW_OP_mod:
		return a % b
	case op.DW_OP_shl:
		return a << b
	case op.DW_OP_shr:
		return a >> b
	case op.DW_OP_shra:
		return uint64(e.signed(a) >> b)
	}
	if compare(code, e.signed(a), e.signed(b)) {
		return 1
	}
	return 0
}

func compare(code op.Opcode, a, b int64) bool {
	switch code {
	case op.DW_OP_eq:
		return a == b
	case op.DW_OP_ge:
		return a >= b
	case op.DW_OP_gt:
		return a > b
	case op.DW_OP_le:
		return a <= b
	case op.DW_OP_lt:
		return a < b
	}
	return a != b
}
