package cursor

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNumbersInBothOrders(t *testing.T) {
	data := []byte{1, 2, 3, 4, 5, 6, 7, 8}
	for size, want := range map[int][2]uint64{
		1: {1, 1}, 2: {0x0201, 0x0102}, 3: {0x030201, 0x010203},
		4: {0x04030201, 0x01020304}, 8: {0x0807060504030201, 0x0102030405060708},
	} {
		little, big := New("s", data, false), New("s", data, true)
		assert.Equal(t, want, [2]uint64{little.Uint(size), big.Uint(size)})
		assert.Equal(t, size, big.Off())
	}
	big := New("s", data, true)
	assert.Equal(t, uint16(0x0102), big.U16())
}

func TestLEB128(t *testing.T) {
	for _, tc := range []struct {
		bytes    string
		unsigned uint64
		signed   int64
	}{
		{"\x02", 2, 2},
		{"\x7e", 126, -2},
		{"\x80\x7f", 16256, -128},
		{"\xff\x00", 127, 127},
		{"\x81\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x00", 1, 1},
		{"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x7f", math.MaxUint64, -1},
	} {
		u := New("s", []byte(tc.bytes), false)
		s := u
		assert.Equal(t, tc.unsigned, u.ULEB())
		assert.Equal(t, tc.signed, s.SLEB())
		assert.True(t, u.OK() && u.Len() == 0 && s.Len() == 0)
	}
}

func TestFirstFaultSticks(t *testing.T) {
	for want, read := range map[string]func(*Cursor){
		"cut short: 4 bytes needed, 2 left":                    func(c *Cursor) { c.U32() },
		"cut short: 18446744073709551615 bytes needed, 2 left": func(c *Cursor) { c.Bytes(math.MaxUint64) },
		"cut short inside a LEB128 number":                     func(c *Cursor) { c.SLEB() },
		"cut short inside a string":                            func(c *Cursor) { c.CString() },
		"offset 0x9 lies beyond the end, 0x3":                  func(c *Cursor) { c.Seek(9) },
		"a number of 9 bytes":                                  func(c *Cursor) { c.Uint(9) },
	} {
		c := New(".x", []byte{0x81, 0x82, 0x83}, false)
		c.U8()
		read(&c)
		c.Seek(0)
		assert.Zero(t, c.U8())
		assert.Zero(t, c.Len())
		assert.EqualError(t, c.Err(), ".x, offset 0x1: "+want)
	}
}

func TestSubKeepsOffsetsAndItsOwnFaults(t *testing.T) {
	c := New(".x", []byte("abc\x00efgh"), false)
	c.Skip(1)
	sub := c.Sub(4)
	assert.Equal(t, "bc", string(sub.CString()))
	sub.U16()
	assert.EqualError(t, sub.Err(), ".x, offset 0x4: cut short: 2 bytes needed, 1 left")
	assert.NoError(t, c.Err())
	assert.Equal(t, "fgh", string(c.Rest()))

	sub = c.Sub(4)
	assert.False(t, c.OK() || sub.OK())
}
