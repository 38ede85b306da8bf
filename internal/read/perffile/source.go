package perffile

import (
	"errors"
	"io"
	"math"
)

const (
	// windowSize holds the largest record, whose size is a 16-bit number.
	windowSize = 1 << 16
	// glimpseSize is read after a skip: it holds a sample's ID and time, and the
	// next record is likely to be skipped as well.
	glimpseSize = 128
)

// source is a window that moves forward over a recording.
// Over one that is mapped, the window holds all the rest from the start.
type source struct {
	// One of file and stream is set.
	file   io.ReaderAt
	stream io.Reader

	offset  int64 // of window[0]
	end     int64 // the first offset not to be read
	window  []byte
	buf     []byte
	skipped bool
}

func newFileSource(file io.ReaderAt, offset, end int64) *source {
	return &source{file: file, offset: offset, end: end, buf: make([]byte, windowSize)}
}

func newStreamSource(stream io.Reader) *source {
	return &source{stream: stream, end: math.MaxInt64, buf: make([]byte, windowSize)}
}

// peek returns the next n bytes, which stay valid until it is called again. The
// error is io.EOF if there are none, and io.ErrUnexpectedEOF if there are fewer.
func (s *source) peek(n int) ([]byte, error) {
	if len(s.window) >= n {
		return s.window[:n], nil
	}
	have := copy(s.buf, s.window)
	got, err := s.fill(have, n)
	s.window = s.buf[:have+got]
	switch {
	case len(s.window) >= n:
		return s.window[:n], nil
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(s.window) == 0:
		return nil, io.EOF
	}
	return nil, io.ErrUnexpectedEOF
}

func (s *source) fill(have, need int) (int, error) {
	if s.stream != nil {
		return io.ReadAtLeast(s.stream, s.buf[have:], need-have)
	}
	want := len(s.buf)
	if s.skipped {
		want, s.skipped = max(need, glimpseSize), false
	}
	want = int(min(int64(want), s.end-s.offset))
	return s.file.ReadAt(s.buf[have:want], s.offset+int64(have))
}

// skip moves on by n bytes, leaving what peek returned valid.
func (s *source) skip(n int64) error {
	if n < 0 || n > s.end-s.offset {
		return io.ErrUnexpectedEOF
	}
	s.offset += n
	if n <= int64(len(s.window)) {
		s.window = s.window[n:]
		return nil
	}
	n -= int64(len(s.window))
	s.window, s.skipped = nil, true
	if s.stream == nil {
		return nil
	}
	_, err := io.CopyN(io.Discard, s.stream, n)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
