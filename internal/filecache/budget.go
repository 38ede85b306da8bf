package filecache

import (
	"cmp"
	"slices"
	"time"
)

const (
	// entryOverhead is for a file's own bookkeeping.
	entryOverhead = 8 << 10
	// maxFiles keeps small files from using up Linux's 65,530 mappings.
	maxFiles = 8192
	// IdleAfter is several times the interval at which profilers report.
	IdleAfter = 30 * time.Second
)

// charged counts the heap twice, since that is how far Go's collector lets it grow
// by default.
func (c *Cache[K, V]) charged() int64 {
	return 2*(c.stats.HeapBytes+c.failures.bytes) + c.stats.MappedBytes
}

func (c *Cache[K, V]) overBudget() bool {
	return c.charged() > c.config.Budget || c.stats.Files > maxFiles
}

// maxMappedCharge is the most that a value's mappings count for. Lookups touch a
// small part of a 2 GB debug file, and charged in full it would be dropped and parsed
// anew after every other load. In exchange, its pages are shed whenever the Cache is
// over budget.
func (c *Cache[K, V]) maxMappedCharge() int64 { return c.config.Budget / 4 }

// workingMemory is what a Cache that has to evict keeps free for what it cannot count:
// dropped values that are still in use, and the garbage of loading others. It sheds so
// many bytes of the values that are next to go, which stay loaded.
func (c *Cache[K, V]) workingMemory() int64 { return c.config.Budget / 4 }

func (c *Cache[K, V]) setCharge(e *Entry[K, V], heap, mapped int64) {
	c.stats.HeapBytes += heap - e.heap
	c.stats.MappedBytes += mapped - e.mapped
	e.heap, e.mapped = heap, mapped
}

// enforceBudget charges a value that is new or has grown, and drops the least recently
// used others until the budget holds.
func (c *Cache[K, V]) enforceBudget(e *Entry[K, V]) {
	c.mu.Lock()
	if !e.loaded {
		c.mu.Unlock()
		return
	}
	// Charging a little ahead keeps most uses that decode something off the lock.
	heap, mapped := e.value.Size()
	heap += heap/16 + 4<<10
	e.heapLimit.Store(heap)
	c.setCharge(e, entryOverhead+heap, min(mapped, c.maxMappedCharge()))
	c.evictAndUnlock(func(other aged[K, V]) bool { return other.Entry == e })
}

// dropIdle is for a value that alone exceeds the budget. Dropped at once, it would be
// loaded anew for each use; so it stays while it is in use and no other needs the memory.
func (c *Cache[K, V]) dropIdle() {
	c.mu.Lock()
	c.idle = nil
	c.evictAndUnlock(func(e aged[K, V]) bool { return e.age == 0 })
}

func (c *Cache[K, V]) evictAndUnlock(spare func(aged[K, V]) bool) {
	var dropped, shed []*Entry[K, V]
	if c.overBudget() {
		toFree := c.workingMemory()
		for _, e := range c.oldestFirst() {
			evictable := !spare(e) && e.waiters == 0
			switch {
			case evictable && c.overBudget():
				dropped = append(dropped, c.remove(e.Entry))
				c.stats.Evictions++
			case e.mapped >= c.maxMappedCharge():
				shed = append(shed, e.Entry)
			case evictable && toFree > 0:
				toFree -= e.mapped
				if use := e.lastUse.Load(); e.shedAfter != use+1 {
					shed = append(shed, e.Entry)
					e.shedAfter = use + 1
				}
			}
		}
	}
	if c.overBudget() && c.stats.Files > 0 && c.idle == nil {
		c.idle = time.AfterFunc(IdleAfter, c.dropIdle)
	}
	c.clock.Add(1)
	c.mu.Unlock()
	closeAll(dropped)
	for _, e := range shed {
		if ticket, ok := e.gate.Enter(); ok {
			e.value.Shed()
			e.gate.Leave(ticket)
		}
	}
}

// aged fixes an Entry's age, which uses change at any time.
type aged[K comparable, V Value] struct {
	*Entry[K, V]
	age uint32
}

func (c *Cache[K, V]) oldestFirst() []aged[K, V] {
	list, now := make([]aged[K, V], 0, len(c.entries)), c.clock.Load()
	for _, e := range c.entries {
		if e.loaded {
			list = append(list, aged[K, V]{e, now - e.lastUse.Load()})
		}
	}
	slices.SortFunc(list, func(a, b aged[K, V]) int { return cmp.Compare(b.age, a.age) })
	return list
}
