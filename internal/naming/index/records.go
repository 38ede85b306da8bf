package index

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/s2"

	"github.com/symreplay/symreplay/internal/naming/names"
	"github.com/symreplay/symreplay/internal/read/cursor"
)

// maxCached bounds the names that are kept decoded. Those of a large C++ library
// average a kilobyte, and are several times the size of its index.
const maxCached = 1 << 14

// A record is two numbers and some strings. It never changes.
type record struct {
	table   int
	id      uint64
	numbers [2]uint64
	fields  [3]string
	more    []string
	size    int64
}

// cacheSize is a power of two. The directories that it goes by are unchecked, but no
// answer depends on it.
func (x *Index) cacheSize() int {
	const usualPerBlock = 128
	var count uint64
	for _, dir := range [...][]byte{x.directories[textTable], x.directories[noteTable]} {
		if len(dir) > 0 {
			count += min(le.Uint64(dir[len(dir)-entrySize:]), maxCached) + usualPerBlock
		}
	}
	return min(1<<bits.Len64(count), maxCached)
}

func (x *Index) record(table int, id uint64) (*record, error) {
	// Notes fill the cache from its other end.
	place := id
	if table == noteTable {
		place = ^id
	}
	slot := &x.texts[place&uint64(len(x.texts)-1)]
	if r := slot.Load(); r != nil && r.id == id && r.table == table {
		return r, nil
	}
	var r *record
	err := x.records(table, id, func(n uint64, stored []byte) (err error) {
		if n == id {
			r, err = parseRecord(stored)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	r.table, r.id = table, id
	if x.Short && table == textTable {
		r.fields[0] = names.Short(r.fields[1], func() string { return r.fields[0] })
	}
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
