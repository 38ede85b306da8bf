package cfi

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/go-delve/delve/pkg/dwarf/op"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// testContext has 0x100*n in registers 0 to 16, and memory that holds its own
// address plus one from 0x100 up.
type testContext struct{}

func (testContext) Register(n uint64) (uint64, bool) { return 0x100 * n, n <= 16 }
func (testContext) Bias() uint64                     { return 0x70000 }
func (testContext) Memory(addr uint64, size int) (uint64, bool) {
	return (addr + 1) & (1<<(8*size) - 1), addr >= 0x100
}

func evaluate(t *testing.T, l layout, code []byte) (uint64, error) {
	m := find(t, l.with(append([]byte{0x0f, byte(len(code))}, code...)...), testFunction)
	return m.Evaluate(m.Row.CFA, testContext{})
}

// arithmetic needs no registers or memory, so Delve can check it too.
var arithmetic = map[string]struct {
	code []byte
	want int64
}{
	"const1u": {[]byte{0x08, 0xff}, 255}, "const1s": {[]byte{0x09, 0xff}, -1},
	"const2u": {[]byte{0x0a, 0, 0x80}, 0x8000}, "const2s": {[]byte{0x0b, 0, 0x80}, -0x8000},
	"const4s": {[]byte{0x0d, 0xfe, 0xff, 0xff, 0xff}, -2}, "const8u": {[]byte{0x0e, 0, 0, 0, 0, 1, 0, 0, 0}, 1 << 32},
	"constu": {[]byte{0x10, 0x80, 1}, 128}, "consts": {[]byte{0x11, 0x7f}, -1},
	"dup": {[]byte{0x33, 0x12, 0x22}, 6}, "drop": {[]byte{0x31, 0x32, 0x13}, 1},
	"over": {[]byte{0x31, 0x32, 0x14}, 1}, "pick": {[]byte{0x31, 0x32, 0x33, 0x15, 2}, 1},
	"swap": {[]byte{0x31, 0x35, 0x16, 0x1c}, 4}, "rot": {[]byte{0x31, 0x32, 0x37, 0x17, 0x1c, 0x1e}, -7},
	"abs": {[]byte{0x11, 0x7b, 0x19}, 5}, "neg": {[]byte{0x35, 0x1f}, -5}, "not": {[]byte{0x30, 0x20}, -1},
	"and": {[]byte{0x36, 0x33, 0x1a}, 2}, "or": {[]byte{0x36, 0x33, 0x21}, 7}, "xor": {[]byte{0x36, 0x33, 0x27}, 5},
	"div": {[]byte{0x11, 0x79, 0x32, 0x1b}, -3}, "mod": {[]byte{0x37, 0x34, 0x1d}, 3},
	"plus_uconst": {[]byte{0x31, 0x23, 0x80, 1}, 129}, "shl": {[]byte{0x31, 0x33, 0x24}, 8},
	"shr": {[]byte{0x38, 0x32, 0x25}, 2}, "shra": {[]byte{0x11, 0x78, 0x32, 0x26}, -2},
	"eq": {[]byte{0x31, 0x31, 0x29}, 1}, "ge": {[]byte{0x31, 0x32, 0x2a}, 0}, "gt": {[]byte{0x32, 0x31, 0x2b}, 1},
	"le": {[]byte{0x31, 0x31, 0x2c}, 1}, "lt": {[]byte{0x11, 0x7f, 0x31, 0x2d}, 1}, "ne": {[]byte{0x31, 0x31, 0x2e}, 0},
	"skip": {[]byte{0x31, 0x2f, 1, 0, 0x32}, 1}, "bra": {[]byte{0x35, 0x30, 0x28, 1, 0, 0x32}, 2},
	"loop": {[]byte{0x33, 0x31, 0x1c, 0x12, 0x28, 0xfa, 0xff}, 0},
}

func TestArithmetic(t *testing.T) {
	for name, c := range arithmetic {
		got, err := evaluate(t, usualLayout, c.code)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, int64(got), name)

		theirs, _, err := op.ExecuteStackProgram(op.DwarfRegisters{ByteOrder: binary.LittleEndian}, c.code, 8, nil)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, theirs, "Delve on %s", name)
	}
}

func TestRegistersAndMemory(t *testing.T) {
	for want, code := range map[uint64][]byte{
		0x6f8:   {0x77, 0x78},       // breg7 -8
		0x1001:  {0x92, 16, 1},      // bregx
		0x300:   {0x53, 0x96},       // reg3, nop
		0x709:   {0x77, 8, 0x06},    // deref
		0x09:    {0x77, 8, 0x94, 1}, // deref_size
		0x70010: {0x03, 0x10, 0, 0, 0, 0, 0, 0, 0},
	} {
		got, err := evaluate(t, usualLayout, code)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, code := range [][]byte{{0x92, 46, 0}, {0x30, 0x06}} {
		_, err := evaluate(t, usualLayout, code)
		assert.ErrorIs(t, err, ErrUnavailable)
	}
}

func TestExpressionsAreAsWideAsAddresses(t *testing.T) {
	narrow := layout{version: 1, addrSize: 4, bigEndian: true}
	got, err := evaluate(t, narrow, []byte{0x0b, 0xff, 0xf0, 0x34, 0x25}) // -16 >> 4
	require.NoError(t, err)
	assert.EqualValues(t, 0x0fffffff, got)
}

func TestDamagedExpressions(t *testing.T) {
	for want, code := range map[string][]byte{
		"lacks an operand":         {0x31, 0x22},
		"divides by zero":          {0x31, 0x30, 0x1b},
		"limit of 1000 operations": {0x2f, 0xfd, 0xff},
		"limit of 64 operands":     bytes.Repeat([]byte{0x30}, 65),
		"jumps out of itself":      {0x2f, 0xf0, 0xff},
		"beyond the end":           {0x2f, 9, 0},
		"reads 9 bytes":            {0x30, 0x94, 9},
		"0x9e has no meaning":      {0x9e, 0xff, 0xff, 0xff, 0xff, 0x7f},
		"cut short":                {0x0c, 1},
	} {
		_, err := evaluate(t, usualLayout, code)
		assert.ErrorContains(t, err, want)
	}
}
