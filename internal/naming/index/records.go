package index

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/s2"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

// maxCached bounds the names that are kept decoded. Those of a large C++ library
// average a kilobyte, and are several times the size of its index.
const maxCached = 1 << 14

// A record is two numbers and some strings. It never changes.
type record struct {
	id      uint64
	numbers [2]uint64
	fields  [3]string
	more    []string
	size    int64
}

// cacheSize is a power of two. The directory that it goes by is unchecked, but no
// answer depends on it.
func (x *Index) cacheSize() int {
	dir := x.directories[textTable]
	if len(dir) == 0 {
		return 1
	}
	const usualPerBlock = 128
	return 1 << bits.Len64(min(le.Uint64(dir[len(dir)-entrySize:]), maxCached-usualPerBlock-1)+usualPerBlock)
}

func (x *Index) text(id uint64) (*record, error) {
	slot := &x.texts[id&uint64(len(x.texts)-1)]
	if r := slot.Load(); r != nil && r.id == id {
		return r, nil
	}
	var r *record
	err := x.records(textTable, id, func(n uint64, stored []byte) (err error) {
		if n == id {
			r, err = parseRecord(stored)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	r.id = id
	x.held.Add(r.size)
	if old := slot.Swap(r); old != nil {
		x.held.Add(-old.size)
	}
	return r, nil
}

var plainBlocks = sync.Pool{New: func() any { return new([]byte) }}

// records visits every record of the block that has the number id.
func (x *Index) records(table int, id uint64, visit func(n uint64, stored []byte) error) error {
	packed, first, last, err := x.block(table, id)
	if err != nil {
		return err
	}
	size, err := s2.DecodedLen(packed.Rest())
	if err != nil || size/maxExpansion > packed.Len() {
		return errors.New("a block claims an impossible size")
	}
	room := plainBlocks.Get().(*[]byte)
	defer plainBlocks.Put(room)
	*room = slices.Grow((*room)[:0], size)
	plain, err := s2.Decode((*room)[:size], packed.Rest())
	if err != nil {
		return fmt.Errorf("the block of record %d: %w", id, err)
	}
	for c, n := cursor.New("a block's records", plain, false), first; ; n++ {
		stored := c.Bytes(c.ULEB())
		if !c.OK() {
			return c.Err()
		}
		if err := visit(n, stored); err != nil || n == last {
			return err
		}
	}
}

// parseRecord copies the bytes once, for all the fields.
func parseRecord(stored []byte) (*record, error) {
	c, whole := cursor.New("a record", stored, false), string(stored)
	r := &record{numbers: [...]uint64{c.ULEB(), c.ULEB()}}
	for i := 0; c.Len() > 0 && c.OK(); i++ {
		size := len(c.Bytes(c.ULEB()))
		field := whole[c.Off()-size : c.Off()]
		if i < len(r.fields) {
			r.fields[i] = field
		} else {
			r.more = append(r.more, field)
		}
	}
	r.more = slices.Clip(r.more)
	r.size = int64(unsafe.Sizeof(*r)) + int64(len(whole)+len(r.more)*int(unsafe.Sizeof("")))
	return r, c.Err()
}
