package step

import (
	"io"
	"math"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

// Memory is what a step may read: a copy of the stack from Addr upwards, and
// whatever Rest gives beyond it.
type Memory struct {
	Addr      uint64
	Data      []byte
	Rest      io.ReaderAt
	BigEndian bool

	scratch [8]byte
}

// Read returns the number of 1 to 8 bytes at addr.
func (m *Memory) Read(addr, size uint64) (uint64, bool) {
	b := m.Window(addr, size)
	if b == nil {
		if m.Rest == nil || addr > math.MaxInt64 {
			return 0, false
		}
		b = m.scratch[:size]
		if n, _ := m.Rest.ReadAt(b, int64(addr)); n < len(b) {
			return 0, false
		}
	}
	c := cursor.New("stack", b, m.BigEndian)
	return c.Uint(len(b)), true
}

// Window returns size bytes of the copy, or nil if it does not hold them all.
func (m *Memory) Window(addr, size uint64) []byte {
	off, n := addr-m.Addr, uint64(len(m.Data))
	if off > n || size > n-off {
		return nil
	}
	return m.Data[off : off+size]
}
