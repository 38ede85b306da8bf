package unwind

// maxCacheEntries bounds a cache, which starts afresh when it is full.
const maxCacheEntries = 1 << 15

// cache holds what a Walker has worked out. It belongs to one Walker, so it takes no
// lock. The zero value is ready.
type cache[V any] struct {
	// entries goes by one word, for which Go's maps are much faster. Where two keys have the
	// same word, the later entry takes the place of the other.
	entries map[uint64]*cacheEntry[V]
	// spare is allocated ahead, so that most entries cost no allocation.
	spare []cacheEntry[V]
	// last was asked for last. A step checks the address that it leads to, and the next
	// step starts from there.
	last *cacheEntry[V]
}

type cacheEntry[V any] struct {
	key   tableKey
	value V
}

// tableKey is an address, or something derived from one, in the Table with an ID.
type tableKey struct{ table, addr uint64 }

func (t *Table) key(addr uint64) tableKey { return tableKey{t.image.ID, addr} }

func (k tableKey) word() uint64 { return k.addr + k.table*0x9e3779b97f4a7c15 }

// get returns the value stored, or nil.
func (c *cache[V]) get(key tableKey) *V {
	e := c.last
	if e == nil || e.key != key {
		e = c.entries[key.word()]
		if e == nil || e.key != key {
			return nil
		}
		c.last = e
	}
	return &e.value
}

// put stores a value, and returns it as get would.
func (c *cache[V]) put(key tableKey, value V) *V {
	if c.entries == nil {
		c.entries = map[uint64]*cacheEntry[V]{}
	} else if len(c.entries) == maxCacheEntries {
		clear(c.entries)
	}
	if len(c.spare) == 0 {
		c.spare = make([]cacheEntry[V], 64)
	}
	c.last, c.spare = &c.spare[0], c.spare[1:]
	c.last.key, c.last.value = key, value
	c.entries[key.word()] = c.last
	return &c.last.value
}
