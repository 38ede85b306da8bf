// Package cursor reads binary formats from a byte slice. It does every bounds
// check and remembers its first error, so that a decoder reads like the
// format's specification and checks once, at the end of a record.
package cursor

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
)

// Error is a fault at a place in a section or file.
type Error struct {
	Section string
	Offset  int
	Cause   string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s, offset %#x: %s", e.Section, e.Offset, e.Cause)
}

// A Cursor is a position in a byte slice. After its first fault it stands at
// the end and every read gives zero, so a loop on Len ends by itself.
// Copying a Cursor saves its position.
type Cursor struct {
	data []byte
	off  int
	big  bool
	name string
	err  *Error
}

// New returns a Cursor at the start of data. Errors carry the name.
func New(name string, data []byte, bigEndian bool) Cursor {
	return Cursor{data: data, name: name, big: bigEndian}
}

// Off returns the position, counted from the start of the data given to New.
func (c *Cursor) Off() int { return c.off }

// Len returns the number of bytes left.
func (c *Cursor) Len() int { return len(c.data) - c.off }

// Rest returns the bytes left, without moving.
func (c *Cursor) Rest() []byte { return c.data[c.off:] }

// OK reports whether there has been no fault.
func (c *Cursor) OK() bool { return c.err == nil }

// Err returns the first fault, an *Error, or nil.
func (c *Cursor) Err() error {
	if c.err == nil {
		return nil
	}
	return c.err
}

// Fail records a fault at the current position, unless there is one already.
func (c *Cursor) Fail(format string, args ...any) {
	if c.err == nil {
		c.err = &Error{c.name, c.off, fmt.Sprintf(format, args...)}
	}
	c.off = len(c.data)
}

//go:noinline
func (c *Cursor) short(n uint64) {
	if c.err == nil {
		c.Fail("cut short: %d bytes needed, %d left", n, c.Len())
	}
}

// Seek moves to an offset counted as Off counts.
func (c *Cursor) Seek(off uint64) {
	switch {
	case c.err != nil:
	case off > uint64(len(c.data)):
		c.Fail("offset %#x lies beyond the end, %#x", off, len(c.data))
	default:
		c.off = int(off)
	}
}

// Skip moves n bytes on.
func (c *Cursor) Skip(n uint64) {
	if n > uint64(len(c.data)-c.off) {
		c.short(n)
		return
	}
	c.off += int(n)
}

// Bytes returns the next n bytes, borrowed from the data, or nil on a fault.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > uint64(c.Len()) {
		c.short(n)
		return nil
	}
	end := c.off + int(n)
	b := c.data[c.off:end:end]
	c.off = end
	return b
}

// Sub returns a Cursor over the next n bytes, and moves past them. Its offsets
// are counted as this one's are. Its later faults are its own.
func (c *Cursor) Sub(n uint64) Cursor {
	sub := *c
	c.Skip(n)
	if c.err != nil {
		return *c
	}
	sub.data = c.data[:c.off]
	return sub
}

// U8 reads one byte.
func (c *Cursor) U8() uint8 {
	if c.off < len(c.data) {
		c.off++
		return c.data[c.off-1]
	}
	c.short(1)
	return 0
}

// U16 reads two bytes.
func (c *Cursor) U16() uint16 {
	b := c.data[c.off:]
	if len(b) < 2 {
		c.short(2)
		return 0
	}
	c.off += 2
	v := binary.LittleEndian.Uint16(b)
	if c.big {
		return bits.ReverseBytes16(v)
	}
	return v
}

// U32 reads four bytes.
func (c *Cursor) U32() uint32 {
	b := c.data[c.off:]
	if len(b) < 4 {
		c.short(4)
		return 0
	}
	c.off += 4
	v := binary.LittleEndian.Uint32(b)
	if c.big {
		return bits.ReverseBytes32(v)
	}
	return v
}

// U64 reads eight bytes.
func (c *Cursor) U64() uint64 {
	b := c.data[c.off:]
	if len(b) < 8 {
		c.short(8)
		return 0
	}
	c.off += 8
	v := binary.LittleEndian.Uint64(b)
	if c.big {
		return bits.ReverseBytes64(v)
	}
	return v
}

// Uint reads an unsigned number of 1 to 8 bytes.
func (c *Cursor) Uint(size int) uint64 {
	switch {
	case size == 8:
		return c.U64()
	case size == 4:
		return uint64(c.U32())
	case size < 1 || size > 8:
		c.Fail("a number of %d bytes", size)
		return 0
	}
	var v uint64
	for i, b := range c.Bytes(uint64(size)) {
		if c.big {
			v = v<<8 | uint64(b)
		} else {
			v |= uint64(b) << (8 * i)
		}
	}
	return v
}

// ULEB reads an unsigned LEB128 number. Linkers pad these, so any length is
// accepted and bits beyond 64 are dropped.
func (c *Cursor) ULEB() uint64 {
	var v uint64
	for i, b := range c.data[c.off:] {
		v |= uint64(b&0x7f) << (7 * uint(i))
		if b < 0x80 {
			c.off += i + 1
			return v
		}
	}
	c.Fail("cut short inside a LEB128 number")
	return 0
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	start := c.off
	v := int64(c.ULEB())
	if width := 7 * (c.off - start); width < 64 {
		return v << (64 - width) >> (64 - width)
	}
	return v
}

// CString returns the bytes before the next NUL, borrowed from the data, and
// moves past the NUL.
func (c *Cursor) CString() []byte {
	rest := c.data[c.off:]
	n := bytes.IndexByte(rest, 0)
	if n < 0 {
		c.Fail("cut short inside a string")
		return nil
	}
	c.off += n + 1
	return rest[:n:n]
}
