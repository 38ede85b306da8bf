package perffile

import (
	"io"
	"os"

	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// residentStep is how much of a mapping is read before its pages are given back.
// It is also the most that the kernel maps around one fault.
const residentStep = 2 << 20

// mapping is a recording mapped into memory. An unwinder reads a few words of each
// stack copy, so this takes half the time of reading them whole. It gives its pages
// back as it goes, or they would count as the process's memory.
type mapping struct {
	*mapfile.File
	// The bytes read since the last release, and the span that they lie in.
	read, low, high int64
	// fetched keeps the compiler from dropping the loads in body.
	fetched byte
}

// mapInput returns nil for input that is no file or cannot be mapped, such as a
// large one on a 32-bit host. That is read with ReadAt instead.
func mapInput(in io.ReaderAt, size int64) *mapping {
	file, ok := in.(*os.File)
	if !ok {
		return nil
	}
	mapped, err := mapfile.Map(file)
	if err != nil {
		return nil
	}
	if int64(len(mapped.Data)) < size {
		_ = mapped.Close() // it has shrunk, which ReadAt will report
		return nil
	}
	return &mapping{File: mapped, low: size}
}

// touch notes that size bytes at offset are about to be read.
func (m *mapping) touch(offset, size int64) {
	if total := int64(len(m.Data)); m.read >= residentStep {
		m.Release(m.Data[m.low&^(residentStep-1) : min((m.high|(residentStep-1))+1, total)])
		m.read, m.low, m.high = 0, total, 0
	}
	m.read, m.low, m.high = m.read+size, min(m.low, offset), max(m.high, offset+size)
}

// body returns a large sample's body. Its fields, the innermost frames and the
// size at its end are about to be read, each at a place that the one before gives.
// Loading them all now makes those cache misses overlap.
func (m *mapping) body(e entry) []byte {
	const cacheLine, likelyRead = 64, 1536
	m.touch(e.offset, recordHeaderSize+int64(e.size))
	body := m.Data[e.offset+recordHeaderSize:][:e.size]
	sum := body[len(body)-1]
	for i := 0; i < min(len(body), likelyRead); i += cacheLine {
		sum += body[i]
	}
	m.fetched = sum
	return body
}
