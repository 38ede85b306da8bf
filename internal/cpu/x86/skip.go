package x86

import (
	"encoding/binary"

	"github.com/symreplay/symreplay/internal/unwinding/flow"
)

// The forms of the common instructions that skip passes over.
const (
	skipOperands = 1 << iota // a ModRM byte names a register and another operand
	skipOperand              // it names one operand, and extends the opcode
	skipImm8
	skipImm32
)

var skipForms = func() (forms [2][256]uint8) {
	for op := range 0x40 {
		if op&7 < 4 { // arithmetic
			forms[0][op] = skipOperands
		}
	}
	for _, op := range [...]int{0x63, 0x84, 0x85, 0x88, 0x89, 0x8a, 0x8b, 0x8d} { // movsxd, test, mov, lea
		forms[0][op] = skipOperands
	}
	for _, op := range [...]int{0x80, 0x83, 0xc1, 0xc6} {
		forms[0][op] = skipOperand | skipImm8
	}
	forms[0][0x81], forms[0][0xc7] = skipOperand|skipImm32, skipOperand|skipImm32
	for op := range 16 { // cmov, set
		forms[1][0x40+op], forms[1][0x90+op] = skipOperands, skipOperand
	}
	for _, op := range [...]int{0xaf, 0xb6, 0xb7, 0xbe, 0xbf} { // imul, movzx, movsx
		forms[1][op] = skipOperands
	}
	for _, op := range [...]int{0x10, 0x11, 0x1f, 0x28, 0x29, 0x57} { // movups, nop, movaps, xorps
		forms[1][op] = skipOperand
	}
	forms[0][0] = 0 // Zeros are no code.
	return forms
}()

// skip returns the length of the first instructions of code that neither jump nor name the stack
// pointer or the frame pointer as an operand. It knows only the commonest, which are two thirds
// of all, and takes a tenth of the time that executing them does.
func (m *Mode) skip(code []byte) int {
	for at := 0; ; {
		if len(code)-at <= maxSize {
			return at
		}
		b := code[at : at+maxSize]
		n, table, rex := 0, 0, byte(0)
		if b[0]&0xf0 == 0x40 && m.Word == 8 {
			n, rex = 1, b[0]
		}
		if b[n]&0xf8 == 0xb8 && rex&rexW == 0 && b[n]&7 != ax && (rex&rexB != 0 || b[n]&7 != sp && b[n]&7 != bp) { // mov of a constant, but for a system call's number
			at += n + 5
			continue
		}
		if b[n] == 0x0f {
			n, table = n+1, 1
		}
		form, modRM := skipForms[table][b[n]], b[n+1]
		mod, reg, rm := modRM>>6, modRM>>3&7|rex&rexR<<1, modRM&7
		if form == 0 || form&skipOperands != 0 && (reg == sp || reg == bp) || mod == 3 && rex&rexB == 0 && (rm == sp || rm == bp) {
			return at
		}
		n += 2
		if mod != 3 && rm == 4 {
			n, rm = n+1, b[n]&7
		}
		if mod == 1 {
			n++
		} else if mod == 2 || mod == 0 && rm == 5 {
			n += 4
		}
		if form&skipImm8 != 0 {
			n++
		} else if form&skipImm32 != 0 {
			n += 4
		}
		at += n
	}
}

// plainTransfer decodes a direct branch, jump or call without prefixes, as a quarter of all
// instructions are. size is zero for any other.
func plainTransfer(code []byte) (control flow.Control, size uint8, distance int32) {
	if len(code) < 6 {
		return 0, 0, 0
	}
	switch op, near := code[0], int32(binary.LittleEndian.Uint32(code[1:])); {
	case op&0xf0 == 0x70:
		return flow.Branch, 2, int32(int8(code[1]))
	case op == 0x0f && code[1]&0xf0 == 0x80:
		return flow.Branch, 6, int32(binary.LittleEndian.Uint32(code[2:]))
	case op == 0xeb:
		return flow.Jump, 2, int32(int8(code[1]))
	case op == 0xe9:
		return flow.Jump, 5, near
	case op == 0xe8 && near != 0: // A call of the next instruction fetches the pc.
		return flow.Call, 5, near
	}
	return 0, 0, 0
}
