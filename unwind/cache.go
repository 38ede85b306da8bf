package unwind

import "math/bits"

const (
	minCacheSlots = 1 << 8
	maxCacheSlots = 1 << 15
	cacheProbes   = 8
)

// cache maps a Table and a key, usually an address, to what was worked out for
// it. It grows with use to a fixed size, and then forgets at random. It belongs
// to one Walker, so it takes no lock. The zero value is ready.
type cache[T any] struct {
	slots []cacheSlot[T]
	shift uint8
	used  int
	turn  uint64
}

type cacheSlot[T any] struct {
	table, key uint64
	value      T
}

func (c *cache[T]) home(table, key uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	return (key + table<<40) * golden >> (c.shift & 63)
}

// get returns the value stored, or nil. It is valid until the next put.
func (c *cache[T]) get(t *Table, key uint64) *T {
	if at := c.index(t, key); at >= 0 {
		return &c.slots[at].value
	}
	return nil
}

// index returns the slot of a key, or -1.
func (c *cache[T]) index(t *Table, key uint64) int {
	home := c.home(t.id, key)
	for i := range uint64(cacheProbes) {
		if at := home ^ i; at < uint64(len(c.slots)) && c.slots[at].holds(t, key) {
			return int(at)
		}
	}
	return -1
}

func (s *cacheSlot[T]) holds(t *Table, key uint64) bool { return s.key == key && s.table == t.id }

// put stores a value for a key that has none, and returns it as get would.
func (c *cache[T]) put(t *Table, key uint64, value T) *T {
	for len(c.slots) < maxCacheSlots && (c.used >= len(c.slots)/2 || c.crowded(t.id, key)) {
		c.grow()
	}
	s := c.vacancy(t.id, key)
	*s = cacheSlot[T]{t.id, key, value}
	return &s.value
}

// crowded reports whether a key could be stored only in place of another.
func (c *cache[T]) crowded(table, key uint64) bool {
	home := c.home(table, key)
	for i := range uint64(cacheProbes) {
		if c.slots[home^i].table == 0 {
			return false
		}
	}
	return true
}

func (c *cache[T]) vacancy(table, key uint64) *cacheSlot[T] {
	home := c.home(table, key)
	for i := range uint64(cacheProbes) {
		if s := &c.slots[home^i]; s.table == 0 {
			c.used++
			return s
		}
	}
	c.turn++
	return &c.slots[home^c.turn%cacheProbes]
}

func (c *cache[T]) grow() {
	old := c.slots
	size := min(max(4*len(old), minCacheSlots), maxCacheSlots)
	c.slots, c.shift, c.used = make([]cacheSlot[T], size), uint8(64-bits.TrailingZeros(uint(size))), 0
	for i := range old {
		if s := &old[i]; s.table != 0 {
			*c.vacancy(s.table, s.key) = *s
		}
	}
}
