package unwind

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

// Stack is the memory that a walk may read. It is borrowed until the walk returns.
type Stack struct {
	// Data is a copy of the memory from the process address Addr upwards. Addr is
	// usually the stack pointer.
	Addr uint64
	Data []byte
	// Rest, if not nil, is asked for whatever lies outside Data, with process
	// addresses as offsets; /proc/PID/mem of a stopped process will do. It lets
	// a walk leave an alternate signal stack.
	Rest io.ReaderAt
	// BigEndian is the target's byte order.
	BigEndian bool
}

// read returns the pointer-sized word at addr.
func (w *Walker) read(addr uint64) (uint64, bool) {
	if b := w.window(addr, w.abi.word); b != nil && !w.stack.BigEndian {
		if len(b) == 8 {
			return binary.LittleEndian.Uint64(b), true
		}
		return uint64(binary.LittleEndian.Uint32(b)), true
	}
	return w.readSized(addr, w.abi.word)
}

// readSized returns the number of 1 to 8 bytes at addr.
func (w *Walker) readSized(addr, size uint64) (uint64, bool) {
	b := w.window(addr, size)
	if b == nil {
		if w.stack.Rest == nil || addr > math.MaxInt64 {
			return 0, false
		}
		b = w.scratch[:size]
		if n, _ := w.stack.Rest.ReadAt(b, int64(addr)); n < len(b) {
			return 0, false
		}
	}
	c := cursor.New("stack", b, w.stack.BigEndian)
	return c.Uint(len(b)), true
}

// window returns size bytes of the copy, or nil if it does not hold them all.
func (w *Walker) window(addr, size uint64) []byte {
	off, n := addr-w.stack.Addr, uint64(len(w.stack.Data))
	if off > n || size > n-off {
		return nil
	}
	return w.stack.Data[off : off+size]
}
