package index

import (
	"encoding/binary"
	"math/bits"
)

// recordBlockSize trades the bytes that are decompressed for one name against what
// neighbouring names can share.
const recordBlockSize = 4 << 10

// A recordWriter numbers records, and compresses them into blocks.
type recordWriter struct {
	blocks       []block
	first, count uint64
	plain        []byte // the open block
	scratch      []byte
}

func (w *recordWriter) add(numbers []uint64, fields ...string) uint64 {
	w.scratch = appendFields(appendNumbers(w.scratch[:0], numbers...), fields)
	w.plain = append(appendNumbers(w.plain, uint64(len(w.scratch))), w.scratch...)
	w.count++
	if len(w.plain) >= recordBlockSize {
		w.finish()
	}
	return w.count - 1
}

func appendFields(b []byte, fields []string) []byte {
	for _, field := range fields {
		b = append(appendNumbers(b, uint64(len(field))), field...)
	}
	return b
}

// finish ends the open block.
func (w *recordWriter) finish() []block {
	if len(w.plain) > 0 {
		w.scratch = appendSnappy(w.scratch[:0], w.plain)
		w.blocks = append(w.blocks, newBlock(w.first, w.count-1, w.scratch))
		w.first, w.plain = w.count, w.plain[:0]
	}
	return w.blocks
}

// appendSnappy appends src in Snappy's block format. The library's encoders are not
// used, since their output differs between CPUs and releases, and an index's may not.
func appendSnappy(dst, src []byte) []byte {
	const (
		hashBits  = 12
		minMatch  = 6
		maxCopy   = 64
		maxOffset = 1<<16 - 1
		tagCopy2  = 2
	)
	var seen [1 << hashBits]int32 // one more than the last position with each hash
	dst = binary.AppendUvarint(dst, uint64(len(src)))
	done := 0
	for i := 0; i+8 <= len(src); {
		slot := &seen[le.Uint64(src[i:])<<(64-8*minMatch)*0x9e3779b185ebca87>>(64-hashBits)]
		from, n := int(*slot)-1, 0
		*slot = int32(i + 1)
		for from >= 0 && i+n < len(src) && src[from+n] == src[i+n] {
			n++
		}
		if n < minMatch || i-from > maxOffset {
			i += max(n, 1)
			continue
		}
		for ; i > done && from > 0 && src[from-1] == src[i-1]; n++ {
			from, i = from-1, i-1
		}
		dst = appendLiteral(dst, src[done:i])
		for left := n; left > 0; left -= maxCopy {
			dst = le.AppendUint16(append(dst, byte(min(left, maxCopy)-1)<<2|tagCopy2), uint16(i-from))
		}
		i += n
		done = i
	}
	return appendLiteral(dst, src[done:])
}

func appendLiteral(dst, literal []byte) []byte {
	const longestInTag = 60
	switch n := len(literal); {
	case n == 0:
		return dst
	case n <= longestInTag:
		dst = append(dst, byte(n-1)<<2)
	default:
		size := (bits.Len32(uint32(n-1)) + 7) / 8
		dst = le.AppendUint32(append(dst, byte(longestInTag-1+size)<<2), uint32(n-1))
		dst = dst[:len(dst)-4+size]
	}
	return append(dst, literal...)
}
