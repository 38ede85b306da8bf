package v8log

import (
	"bytes"
	"math"
)

// fields reads the comma-separated fields of one line. The first that is
// missing or malformed sets bad.
type fields struct {
	rest []byte
	bad  bool
}

var hexValue = func() (table [256]byte) {
	for i := range table {
		table[i] = 0xff
	}
	for i := range byte(16) {
		table["0123456789abcdef"[i]], table["0123456789ABCDEF"[i]] = i, i
	}
	return table
}()

func isAddress(b []byte) bool { return len(b) > 2 && b[0] == '0' && b[1]|0x20 == 'x' }

// text returns the next field as it is.
func (f *fields) text() []byte {
	field, rest, _ := bytes.Cut(f.rest, []byte{','})
	f.rest = rest
	return field
}

// hex reads a hexadecimal number. Its "0x" is optional, because C's printf
// leaves it off a zero.
func (f *fields) hex() (v uint64) {
	b := f.rest
	if isAddress(b) {
		b = b[2:]
	}
	n := 0
	for ; n < len(b) && hexValue[b[n]] < 16; n++ {
		v = v<<4 | uint64(hexValue[b[n]])
	}
	f.endNumber(b, n, 16)
	return v
}

func (f *fields) decimal() (v uint64) {
	b, n := f.rest, 0
	for ; n < len(b) && b[n]-'0' < 10; n++ {
		v = v*10 + uint64(b[n]-'0')
	}
	f.endNumber(b, n, 19)
	return v
}

// micros reads a time. V8 writes -1 before its clock has started.
func (f *fields) micros() uint64 {
	if len(f.rest) > 0 && f.rest[0] == '-' {
		f.rest = f.rest[1:]
		f.decimal()
		return 0
	}
	v := f.decimal()
	f.bad = f.bad || v > math.MaxInt64/1000
	return v
}

// endNumber steps past the n digits that b starts with, and their comma.
func (f *fields) endNumber(b []byte, n, maxDigits int) {
	if n == 0 || n > maxDigits || n < len(b) && b[n] != ',' {
		f.bad = true
		f.text()
		return
	}
	f.rest = b[min(n+1, len(b)):]
}
