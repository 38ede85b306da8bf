package inflate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// ErrChecksum says that the whole stream was decoded, but not to the bytes
// that were compressed.
var ErrChecksum = errors.New("zlib checksum does not match")

type state uint8

const (
	atStart state = iota
	atBlock
	inStored
	inCoded
	atTrailer
)

// A Stream is a zlib stream that is partly decoded. It takes about 10 KB, and
// is not safe for concurrent use.
type Stream struct {
	lit  [litSize]uint32
	dist [distSize]uint32
	// The fast loop reaches these through the Stream, and so saves registers.
	lowBits           [32]uint32 // masks
	inLimit, outLimit int

	src []byte
	reader
	out    int // bytes written so far
	stored int // bytes left of a stored block
	sum    uint32
	state  state
	last   bool // the current block is the final one
	err    error
}

// reader is a place in the input. Bits of word above the lowest count are
// either zero or the stream's next ones.
type reader struct {
	in    int // may pass the end of src, after which zeros are read
	word  uint64
	count uint
}

// New returns a Stream at the start of src, which it borrows.
func New(src []byte) *Stream {
	s := &Stream{src: src, sum: 1}
	for n := range s.lowBits {
		s.lowBits[n] = 1<<n - 1
	}
	return s
}

// Inflate decodes until dst holds at least want bytes, and returns how many it
// holds in all. On each call dst must begin with the output of the earlier
// ones; the rest of it may be overwritten.
//
// The error is io.EOF at the stream's verified end, and io.ErrShortBuffer if
// dst is too small, after which a call with a larger one carries on. Any other
// error is final.
func (s *Stream) Inflate(dst []byte, want int) (int, error) {
	from := s.out
	var err error
	for err = s.err; err == nil && s.out < want && s.state != atTrailer; {
		switch s.state {
		case atStart:
			err = s.header()
		case atBlock:
			err = s.blockHeader()
		case inStored:
			err = s.copyStored(dst)
		case inCoded:
			err = s.decode(dst, want)
		}
	}
	s.sum = adler(s.sum, dst[from:s.out])
	if err == nil && s.state == atTrailer {
		err = s.trailer()
	}
	if err != io.ErrShortBuffer {
		s.err = err
	}
	return s.out, err
}

// fill tops word up to at least 56 bits.
func (s *Stream) fill() {
	for ; s.count < 56; s.count += 8 {
		if s.in < len(s.src) {
			s.word |= uint64(s.src[s.in]) << s.count
		}
		s.in++
	}
}

func (s *Stream) take(n uint) int {
	if s.count < n {
		s.fill()
	}
	v := s.word & (1<<n - 1)
	s.word >>= n
	s.count -= n
	return int(v)
}

// offset returns the first byte of the input of which no bit was consumed.
func (s *Stream) offset() int { return s.in - int(s.count/8) }

func (s *Stream) overrun() bool { return s.offset() > len(s.src) }

func (s *Stream) align() { s.reader = reader{in: s.offset()} }

func (s *Stream) cut() error {
	return fmt.Errorf("zlib stream is cut short after %d bytes", len(s.src))
}

func (s *Stream) damaged(what string) error {
	if s.overrun() {
		return s.cut()
	}
	return fmt.Errorf("zlib stream is damaged at its byte %d: %s", s.offset(), what)
}

func (s *Stream) header() error {
	method, flags := s.take(8), s.take(8)
	const presetDictionary = 0x20
	if method&15 != 8 || method>>4 > 7 || (method<<8|flags)%31 != 0 || flags&presetDictionary != 0 {
		return s.damaged("not a zlib header")
	}
	s.state = atBlock
	return nil
}

func (s *Stream) trailer() error {
	s.align()
	if len(s.src)-s.in < 4 {
		return s.cut()
	}
	if binary.BigEndian.Uint32(s.src[s.in:]) != s.sum {
		return ErrChecksum
	}
	return io.EOF
}

func (s *Stream) endBlock() {
	s.state = atBlock
	if s.last {
		s.state = atTrailer
	}
}

func (s *Stream) copyStored(dst []byte) error {
	n := copy(dst[s.out:], s.src[s.in:][:min(s.stored, len(s.src)-s.in)])
	s.in, s.out, s.stored = s.in+n, s.out+n, s.stored-n
	switch {
	case s.stored == 0:
		s.endBlock()
		return nil
	case s.in == len(s.src):
		return s.cut()
	}
	return io.ErrShortBuffer
}

// Consumed returns how much of the input is behind the Stream, and will not be
// read again.
func (s *Stream) Consumed() int { return min(s.offset(), len(s.src)) }
