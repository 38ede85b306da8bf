package inflate

import (
	"encoding/binary"
	"io"
)

// One turn of the fast loop touches no more than this beyond where it starts.
const (
	inMargin  = 32
	outMargin = 2 + 258 + 32
)

// decode runs a coded block until it ends or dst holds want bytes.
func (s *Stream) decode(dst []byte, want int) error {
	for s.out < want && s.state == inCoded {
		if !s.fast(dst, min(want, len(dst)-outMargin)) {
			return s.damaged("a match has an invalid distance")
		}
		if err := s.careful(dst); err != nil {
			return err
		}
	}
	return nil
}

// careful decodes one symbol with every check.
func (s *Stream) careful(dst []byte) error {
	before := s.reader
	e, length := s.symbol(s.lit[:], litBits)
	var d uint32
	var distance int
	if e&(isLiteral|isRare) == 0 {
		d, distance = s.symbol(s.dist[:], distBits)
	}
	switch {
	case s.overrun():
		return s.cut()
	case e&isEnd != 0:
		s.endBlock()
	case (e|d)&isRare != 0:
		return s.damaged("unused Huffman code")
	case e&isLiteral != 0 && s.out < len(dst):
		dst[s.out] = byte(length)
		s.out++
	case distance > s.out:
		return s.damaged("a match has an invalid distance")
	case e&isLiteral != 0 || length > len(dst)-s.out:
		s.reader = before
		return io.ErrShortBuffer
	default:
		for end := s.out + length; s.out < end; s.out++ {
			dst[s.out] = dst[s.out-distance]
		}
	}
	return nil
}

func (s *Stream) symbol(table []uint32, root uint) (e uint32, value int) {
	s.fill()
	e = table[s.word&(1<<root-1)]
	if e&isLink != 0 {
		s.take(root)
		e = table[e>>16+uint32(s.word)&(1<<(e>>8&15)-1)]
	}
	return e, int(e>>16) + s.take(uint(e&63))>>(e>>8&15)
}

// fast decodes symbols while the output is short of limit and the input is far
// from its end. It stops before the end of a block, and reports false after an
// invalid match.
func (s *Stream) fast(dst []byte, limit int) (ok bool) {
	s.fill()
	dst = dst[:len(dst):len(dst)]
	s.inLimit, s.outLimit = len(s.src)-inMargin, limit
	// Only the low six bits of count are meaningful, so that whole entries can
	// be taken from it.
	word, count, out := s.word, uint32(s.count), s.out
	e := s.lit[word&(1<<litBits-1)]
	for out < s.outLimit && s.in < s.inLimit {
		word, count = s.refill(word, count)
		if e&isLiteral != 0 {
			dst[out] = byte(e >> 16)
			word, count, out = word>>(e&63), count-e, out+1
			e = s.lit[word&(1<<litBits-1)]
			if e&isLiteral != 0 {
				dst[out] = byte(e >> 16)
				word, count, out = word>>(e&63), count-e, out+1
				e = s.lit[word&(1<<litBits-1)]
				if e&isLiteral != 0 {
					dst[out] = byte(e >> 16)
					word, count, out = word>>(e&63), count-e, out+1
					e = s.lit[word&(1<<litBits-1)]
					continue
				}
			}
			word, count = s.refill(word, count)
		}
		if e&isRare != 0 {
			if e&isLink != 0 {
				e = s.lit[s.linked(e, word>>litBits)%litSize]
			}
			if e&isRare != 0 {
				break
			}
			word, count = word>>litBits, count-litBits
			if e&isLiteral != 0 {
				dst[out] = byte(e >> 16)
				word, count, out = word>>(e&63), count-e, out+1
				e = s.lit[word&(1<<litBits-1)]
				continue
			}
		}

		// A length and a distance take at most 48 of word's 64 bits, which leaves
		// enough to look up the next code.
		length := s.value(e, word)
		word, count = word>>(e&63), count-e
		e = s.dist[word&(1<<distBits-1)]
		if e&isRare != 0 {
			word, count = word>>distBits, count-distBits
			if e&isLink != 0 {
				e = s.dist[s.linked(e, word)%distSize]
			}
			if e&isRare != 0 {
				return s.leave(out, word, count, false)
			}
		}
		distance := s.value(e, word)
		word, count = word>>(e&63), count-e
		if distance > out {
			return s.leave(out, word, count, false)
		}
		e = s.lit[word&(1<<litBits-1)]
		out = match(dst, out, distance, length)
	}
	return s.leave(out, word, count, true)
}

// leave stores what fast kept in registers, and returns ok.
func (s *Stream) leave(out int, word uint64, count uint32, ok bool) bool {
	s.out, s.word, s.count = out, word, uint(count&63)
	return ok
}

func (s *Stream) refill(word uint64, count uint32) (uint64, uint32) {
	word |= binary.LittleEndian.Uint64(s.src[s.in:s.in+8]) << (count & 63)
	s.in += int(^count >> 3 & 7)
	return word, count | 56
}

// linked returns the place of an entry in the subtable that e links to.
func (s *Stream) linked(e uint32, word uint64) uint32 {
	return e>>16 + uint32(word)&s.lowBits[e>>8&15]
}

// value adds the extra bits in word to e's base length or distance.
func (s *Stream) value(e uint32, word uint64) int {
	return int(e>>16 + uint32(word)&s.lowBits[e&31]>>(e>>8&15))
}

// match copies 16 bytes at a time, of which at least the first distance are
// right. What it writes past the match is overwritten later.
func match(dst []byte, out, distance, length int) (end int) {
	end = out + length
	for {
		from := out - distance
		*(*[16]byte)(dst[out : out+16]) = [16]byte(dst[from : from+16])
		out += min(distance, 16)
		if out >= end {
			return end
		}
	}
}
