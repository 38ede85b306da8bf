package perffile

import (
	"io"
	"os"

	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// residentStep is how much of a mapping is read before its pages are given back.
// It is also the most that the kernel maps around one fault.
const residentStep = 2 << 20

// A stack copy is unwound a while after it was read, so pages are given back after
// soonSteps. A batch that lags may use them again at any time, so every so many steps all
// go. Such a sweep costs by the size of the file, so a larger one has fewer.
const (
	soonSteps                       = 2
	leastSweepSteps, mostSweepSteps = 4, 24
	bytesPerSweepStep               = 64 << 20
)

type span struct{ low, high int64 }

// mapping is a recording mapped into memory. An unwinder reads a few words of each
// stack copy, so this takes half the time of reading them whole. It gives its pages
// back as it goes, or they would count as the process's memory.
type mapping struct {
	*mapfile.File
	// read counts the bytes since the last release. spans say where those lie, and
	// then those of each step before.
	read  int64
	spans [soonSteps + 1]span
	steps int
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
	return &mapping{File: mapped}
}

// touch notes that size bytes at offset are about to be read.
func (m *mapping) touch(offset, size int64) {
	if m.read >= residentStep {
		m.release(m.spans[soonSteps])
		m.steps++
		if m.steps%min(max(len(m.Data)/bytesPerSweepStep, leastSweepSteps), mostSweepSteps) == 0 {
			m.Release(m.Data)
		}
		copy(m.spans[1:], m.spans[:])
		m.read = 0
	}
	s := &m.spans[0]
	if m.read == 0 {
		*s = span{offset, offset}
	}
	m.read, s.low, s.high = m.read+size, min(s.low, offset), max(s.high, offset+size)
}

func (m *mapping) release(s span) {
	if s.high > 0 {
		m.Release(m.Data[s.low&^(residentStep-1) : min((s.high|(residentStep-1))+1, int64(len(m.Data)))])
	}
}

// body returns a sample's body.
func (m *mapping) body(e entry) []byte {
	m.touch(e.offset, recordHeaderSize+int64(e.size))
	return m.Data[e.offset+recordHeaderSize:][:e.size]
}
