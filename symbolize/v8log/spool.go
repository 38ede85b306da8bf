package v8log

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/symbolize"
)

// spoolMemory is how many bytes of ticks are held before they go to a file. A
// tick takes about 30.
const spoolMemory = 16 << 20

// spool sets ticks aside while the rest of the log is read. Each is its length,
// then varints; the outer callers that it shares with the one before are left out.
type spool struct {
	limit  int // spoolMemory, but for tests
	buf    []byte
	file   *input.Temp
	in     *bufio.Reader
	record []byte // reused
	last   tick
	err    error
}

func (s *spool) write(t *tick) {
	shared := 0
	for shared < min(len(t.callers), len(s.last.callers)) &&
		t.callers[len(t.callers)-1-shared] == s.last.callers[len(s.last.callers)-1-shared] {
		shared++
	}
	header := uint64(shared) << 1
	if t.inCallback {
		header |= 1
	}
	b := s.record[:0]
	for _, v := range [...]uint64{header, uint64(t.time - s.last.time), t.pc, t.extra, t.state} {
		b = binary.AppendUvarint(b, v)
	}
	for _, addr := range t.callers[:len(t.callers)-shared] {
		b = binary.LittleEndian.AppendUint64(b, addr)
	}
	s.record, s.last.time, s.last.callers = b, t.time, append(s.last.callers[:0], t.callers...)
	s.buf = append(binary.AppendUvarint(s.buf, uint64(len(b))), b...)
	if len(s.buf) >= s.limit {
		s.spill()
	}
}

func (s *spool) spill() {
	if s.file == nil && s.err == nil {
		s.file, s.err = input.CreateTemp()
	}
	if s.err == nil {
		_, s.err = s.file.Write(s.buf)
	}
	s.buf = s.buf[:0]
}

// rewind ends the writing and starts the reading.
func (s *spool) rewind() error {
	var r io.Reader = bytes.NewReader(s.buf)
	if s.file != nil && s.err == nil {
		_, s.err = s.file.Seek(0, io.SeekStart)
		r = io.MultiReader(s.file, r)
	}
	s.in, s.buf, s.last = bufio.NewReaderSize(r, 64<<10), nil, tick{}
	return s.err
}

// read returns the next tick, which is valid until the next call, or io.EOF.
func (s *spool) read() (*tick, error) {
	size, err := binary.ReadUvarint(s.in)
	if err != nil {
		return nil, err
	}
	b := s.record[:size] // write left room for the longest
	if _, err := io.ReadFull(s.in, b); err != nil {
		return nil, err
	}
	var v [5]uint64
	for i := range v {
		var n int
		v[i], n = binary.Uvarint(b)
		b = b[n:]
	}
	t := &s.last
	t.inCallback, t.pc, t.extra, t.state = v[0]&1 != 0, v[2], v[3], v[4]
	t.time += symbolize.Time(v[1])
	shared, fresh := t.callers[len(t.callers)-int(v[0]>>1):], len(b)/8
	t.callers = slices.Grow(t.callers[:0], fresh+len(shared))[:fresh+len(shared)]
	copy(t.callers[fresh:], shared)
	for i := range fresh {
		t.callers[i] = binary.LittleEndian.Uint64(b[8*i:])
	}
	return t, nil
}

func (s *spool) close() (err error) {
	if s.file != nil {
		err = s.file.Close()
	}
	*s = spool{}
	return err
}
