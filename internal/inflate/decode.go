package inflate

import (
	"encoding/binary"
	"io"
	"unsafe"
)

// One turn of the fast loop touches no more than this beyond where it starts.
const (
	inMargin  = 32
	outMargin = 2 + 258 + 32
)

// decode runs a coded block until it ends or dst holds want bytes.
func (s *Stream) decode(dst []byte, want int) error {
	for s.out < want && s.state == inCoded {
		s.fast(dst, min(want, len(dst)-outMargin))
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
		return s.damaged("a match starts before the data")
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
	if e = table[s.word&(1<<root-1)]; e&isLink != 0 {
		s.take(root)
		e = table[e>>16+uint32(s.word)&(1<<(e>>8&15)-1)]
	}
	return e, int(e>>16) + s.take(uint(e&63))>>(e>>8&15)
}

// fast decodes symbols while the output is short of limit and the input is far
// from its end. It stops before the end of a block and before anything invalid,
// which are left to careful.
//
// Bounds checks cost this loop a fifth of its speed, so it uses pointers. They
// stay in bounds because of the two margins, and the check of each distance.
func (s *Stream) fast(dst []byte, limit int) {
	from, to := unsafe.Pointer(unsafe.SliceData(s.src)), unsafe.Pointer(unsafe.SliceData(dst))
	s.fill()
	in, out, inLimit := s.in, s.out, len(s.src)-inMargin
	// Only the low six bits of count are meaningful, so that whole entries can
	// be taken from it.
	word, count := s.word, uint32(s.count)
	e := s.lit[word&(1<<litBits-1)]
	for out < limit && in < inLimit {
		word |= load(from, in) << (count & 63)
		in += int(^count>>3) & 7
		count |= 56
		if e&isLiteral != 0 {
			*(*byte)(unsafe.Add(to, out)) = byte(e >> 16)
			word, count, out = word>>(e&63), count-e, out+1
			if e = s.lit[word&(1<<litBits-1)]; e&isLiteral != 0 {
				*(*byte)(unsafe.Add(to, out)) = byte(e >> 16)
				word, count, out = word>>(e&63), count-e, out+1
				if e = s.lit[word&(1<<litBits-1)]; e&isLiteral != 0 {
					*(*byte)(unsafe.Add(to, out)) = byte(e >> 16)
					word, count, out = word>>(e&63), count-e, out+1
					e = s.lit[word&(1<<litBits-1)]
					continue
				}
			}
			word |= load(from, in) << (count & 63)
			in += int(^count>>3) & 7
			count |= 56
		}

		// Work on a copy, so that careful can start this symbol again. A length
		// and a distance take at most 48 of word's 64 bits, which leaves enough
		// to look up the next code.
		w, spent := word, uint32(0)
		if e&isRare != 0 {
			if e&isLink == 0 {
				break
			}
			w, spent = w>>litBits, litBits
			e = s.lit[(e>>16+uint32(w&lowBits[e>>8&15]))%litSize]
			if e&isLiteral != 0 {
				*(*byte)(unsafe.Add(to, out)) = byte(e >> 16)
				word, count, out = w>>(e&63), count-e-litBits, out+1
				e = s.lit[word&(1<<litBits-1)]
				continue
			}
			if e&isRare != 0 {
				break
			}
		}
		length := int(e>>16) + int(w&lowBits[e&63]>>(e>>8&15))
		w, spent = w>>(e&63), spent+e
		if e = s.dist[w&(1<<distBits-1)]; e&isRare != 0 {
			if e&isLink == 0 {
				break
			}
			w, spent = w>>distBits, spent+distBits
			if e = s.dist[(e>>16+uint32(w&lowBits[e>>8&15]))%distSize]; e&isRare != 0 {
				break
			}
		}
		distance := int(e>>16) + int(w&lowBits[e&63]>>(e>>8&15))
		if distance > out {
			break
		}
		word, count = w>>(e&63), count-spent-e
		e = s.lit[word&(1<<litBits-1)]

		// Copy in whole words. What is written past the match is overwritten later.
		p, q := unsafe.Add(to, out), unsafe.Add(to, out-distance)
		out += length
		if distance >= 16 || distance >= length {
			move16(p, q, 0)
			for i := 16; i < length; i += 16 {
				move16(p, q, i)
			}
		} else {
			// Each word brings distance bytes that are right.
			for i := 0; i < length; i += distance {
				move16(p, q, i)
			}
		}
	}
	s.out, s.reader = out, reader{in, word, uint(count & 63)}
}

var lowBits = func() (masks [64]uint64) {
	for n := range masks {
		masks[n] = 1<<n - 1
	}
	return masks
}()

func load(p unsafe.Pointer, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(p, i))[:])
}

func move16(to, from unsafe.Pointer, i int) {
	*(*[16]byte)(unsafe.Add(to, i)) = *(*[16]byte)(unsafe.Add(from, i))
}
