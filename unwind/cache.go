package unwind

import (
	"math/bits"

	"github.com/symreplay/symreplay/internal/chunked"
)

const (
	minCacheSlots = 1 << 7
	maxCacheSlots = 1 << 15
	// cacheProbes bounds a search, whatever the keys. By chance it is all but
	// never reached, as the directory is at most half full.
	cacheProbes = 64
)

// cache maps a Table and a key, usually an address, to what was worked out for
// it. It grows with use to a fixed size, and then starts afresh. It belongs to
// one Walker, so it takes no lock. The zero value is ready.
type cache[T any] struct {
	// slots is in order of arrival. That puts a frame's rule next to its caller's,
	// and leaves no unused slots between them to fill the processor's caches.
	slots []cacheSlot[T]
	// directory is a hash table with linear probing.
	directory []cacheLink
	shift     uint8
	// last is the slot that get found last. A step checks the place that it leads to, and
	// the next one starts from there.
	last int
}

type cacheSlot[T any] struct {
	table, key uint64
	value      T
}

// cacheLink is vacant if its tag is zero. The tag spares a search the slots of other keys.
type cacheLink struct{ tag, slot uint16 }

func (c *cache[T]) hash(table, key uint64) (home uint64, tag uint16) {
	const golden = 0x9e3779b97f4a7c15
	h := (key + table<<40) * golden
	return h >> (c.shift & 63), uint16(h>>32) | 1
}

// get returns the value stored, or nil. It is valid until the next put.
func (c *cache[T]) get(t *Table, key uint64) *T {
	if c.last < len(c.slots) && c.slots[c.last].holds(t, key) {
		return &c.slots[c.last].value
	}
	if at := c.index(t, key); at >= 0 {
		c.last = at
		return &c.slots[at].value
	}
	return nil
}

// index returns the slot of a key, or -1.
func (c *cache[T]) index(t *Table, key uint64) int {
	if len(c.directory) == 0 {
		return -1
	}
	home, tag := c.hash(t.image.ID, key)
	for i := range uint64(cacheProbes) {
		link := c.directory[(home+i)&uint64(len(c.directory)-1)]
		if link.tag == tag && c.slots[link.slot].holds(t, key) {
			return int(link.slot)
		}
		if link.tag == 0 {
			break
		}
	}
	return -1
}

func (s *cacheSlot[T]) holds(t *Table, key uint64) bool { return s.key == key && s.table == t.image.ID }

// put stores a value for a key that has none, and returns it as get would.
func (c *cache[T]) put(t *Table, key uint64, value T) *T {
	switch len(c.slots) {
	case maxCacheSlots:
		c.slots = c.slots[:0]
		clear(c.directory)
	case cap(c.slots):
		c.grow()
	}
	slot := len(c.slots)
	c.slots = append(c.slots, cacheSlot[T]{t.image.ID, key, value})
	c.link(slot)
	return &c.slots[slot].value
}

// link enters a slot in the directory, if need be in place of another.
func (c *cache[T]) link(slot int) {
	at, tag := c.hash(c.slots[slot].table, c.slots[slot].key)
	for i := 1; i < cacheProbes && c.directory[at].tag != 0; i++ {
		at = (at + 1) & uint64(len(c.directory)-1)
	}
	c.directory[at] = cacheLink{tag, uint16(slot)}
}

func (c *cache[T]) grow() {
	size := min(max(4*len(c.slots), minCacheSlots), maxCacheSlots)
	c.slots = append(make([]cacheSlot[T], 0, size), c.slots...)
	c.directory, c.shift = chunked.Table[cacheLink](2*size), uint8(64-bits.TrailingZeros(uint(2*size)))
	for slot := range c.slots {
		c.link(slot)
	}
}
