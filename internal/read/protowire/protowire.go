// Package protowire steps through the fields of a protocol buffer, with a cursor's
// bounds checks and its offsets in errors.
//
//	for field := range protowire.Fields(&c) { ... }
//	err := c.Err()
package protowire

import (
	"iter"
	"math"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

// The wire types of a number, and of a string or a message.
const (
	Varint = 0
	Bytes  = 2
)

// Field is one field. Value is set for the wire type Varint, and Body for Bytes.
type Field struct {
	Number, Value uint64
	Body          cursor.Cursor
}

// Next reads one field.
func Next(c *cursor.Cursor) (number, value uint64, body cursor.Cursor) {
	tag := c.ULEB()
	if tag > math.MaxUint32 {
		c.Fail("a field's number is out of range")
	}
	switch tag & 7 {
	case Varint:
		value = c.ULEB()
	case 1:
		c.Skip(8)
	case Bytes:
		body = c.Sub(c.ULEB())
	case 5:
		c.Skip(4)
	default:
		c.Fail("field %d has the unknown wire type %d", tag>>3, tag&7)
	}
	return tag >> 3, value, body
}

// Fields yields the fields up to the end of c, or to its first error.
func Fields(c *cursor.Cursor) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for c.Len() > 0 && c.OK() {
			number, value, body := Next(c)
			if !c.OK() || !yield(Field{number, value, body}) {
				return
			}
		}
	}
}
