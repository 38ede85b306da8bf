package x86

import (
	"bytes"

	"github.com/symreplay/symreplay/internal/cpu"
)

// pushedInPLT returns the bytes that lazy binding has pushed by addr. A stub
// pushes its index and jumps to the header, which pushes a word from the GOT.
func (m *Mode) pushedInPLT(plt *cpu.Text, addr uint64) int32 {
	const stubSize, pushSize = 16, 5
	code, off, word := plt.Bytes, int(addr-plt.Addr), int32(m.Word)
	hasHeader := bytes.HasPrefix(code, []byte{0xff, 0x35}) || bytes.HasPrefix(code, []byte{0xff, 0xb3})
	jump := bytes.TrimPrefix(code[off:], []byte{0xf2}) // bnd
	switch {
	case hasHeader && off == 0:
		return word
	case hasHeader && off < stubSize:
		return 2 * word
	case off%stubSize >= pushSize && code[off-pushSize] == 0x68 && bytes.HasPrefix(jump, []byte{0xe9}):
		return word
	}
	return 0
}
