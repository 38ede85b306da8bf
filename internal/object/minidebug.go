package object

import (
	"bytes"
	"fmt"
	"io"

	"github.com/ulikunitz/xz"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

// The largest real MiniDebugInfo, a browser's, is some tens of megabytes, as is the
// largest kernel module. xz -9 uses a dictionary of 64 MiB.
const (
	maxUnpacked   = 256 << 20
	maxDictionary = 64 << 20
	// maxDictionaries bounds their sum, as the decoder makes one for each block.
	maxDictionaries = 4 << 30
)

var errUnpackedSize = fmt.Errorf("over the limit on MiniDebugInfo and compressed modules, %d MiB", maxUnpacked>>20)

// miniDebugInfo returns the file in .gnu_debugdata, or nil.
func (o *Object) miniDebugInfo() (*Object, error) {
	packed, err := o.Data(o.Section(".gnu_debugdata"))
	if err != nil || packed == nil {
		return nil, err
	}
	name := o.Name + ": .gnu_debugdata"
	data, err := unxz(packed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return New(name, data, Part{})
}

func unxz(packed []byte) ([]byte, error) {
	size, dictionary, err := measureXZ(packed)
	if err != nil {
		return nil, err
	}
	r, err := xz.ReaderConfig{SingleStream: true, DictCap: int(dictionary)}.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(r, size+1)) // one more, to reach the checksum
}

// measureXZ walks the blocks of an xz stream and returns its plain size and its
// largest dictionary, so that what it claims is checked before any is allocated.
func measureXZ(packed []byte) (size int64, largest uint64, err error) {
	c := cursor.New("xz stream", packed, true)
	if string(c.Bytes(6)) != xzMagic {
		c.Fail("not xz")
	}
	var checkSize, blocks uint64
	if check := c.U16() & 0xf; check != 0 {
		checkSize = 4 << ((check - 1) / 3)
	}
	c.Skip(4) // CRC-32
	// A block's header starts with its length in words, and the index with 0.
	for words := uint64(c.U8()); words != 0; words = uint64(c.U8()) {
		largest = max(largest, xzDictionary(c.Bytes(4*words+3)))
		blocks++
		if largest > maxDictionary || blocks*largest > maxDictionaries {
			c.Fail("a dictionary of %d bytes is over the limit, %d MiB each and %d MiB in all", largest, maxDictionary>>20, maxDictionaries>>20)
		}
		size += skipLZMA2(&c)
		if size > maxUnpacked {
			c.Fail("%v", errUnpackedSize)
		}
		c.Skip(-uint64(c.Off())&3 + checkSize)
	}
	return size, largest, c.Err()
}

// xzDictionary returns the dictionary size in a block's header, which starts at
// its flags (The .xz File Format, sections 3.1 and 5.3.1).
func xzDictionary(header []byte) uint64 {
	c := cursor.New("", header, true)
	flags := c.U8()
	for range flags>>6&1 + flags>>7 {
		c.ULEB() // the block's sizes
	}
	_, _ = c.ULEB(), c.ULEB() // the filter, and the length of its properties
	bits := c.U8() & 0x3f
	return uint64(2|bits&1) << (bits/2 + 11)
}

// skipLZMA2 steps over a block's chunks and returns their plain size.
func skipLZMA2(c *cursor.Cursor) (size int64) {
	for control := c.U8(); control != 0; control = c.U8() {
		plain := uint64(c.U16()) + 1
		stored := plain
		if control >= 0x80 {
			plain += uint64(control&0x1f) << 16
			stored = uint64(c.U16()) + 1
			if control >= 0xc0 {
				stored++ // new properties
			}
		}
		c.Skip(stored)
		size += int64(plain)
	}
	return size
}
