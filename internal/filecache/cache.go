// Package filecache loads each file once, pins it while it is in use, keeps to a
// budget, and can forget one entry. It knows no format.
//
//	pin, err := cache.Get(ctx, key) // err is ctx's
//	if err != nil || pin.Err != nil { ... }
//	defer pin.Release()
//	use(pin.Value)
package filecache

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Value is what a Cache holds. Its methods must be safe for concurrent use.
type Value interface {
	// Size returns the bytes of heap and of mapped files that it holds. The heap
	// may grow with use, so Size is called on each Release and must be cheap.
	Size() (heap, mapped int64)
	// Shed takes its mapped files out of resident memory, until they are next read.
	Shed()
	// Review returns nil if loading it again could never give another Value, and
	// otherwise a function that finds out, which may outlast Close.
	Review() (outdated func(context.Context) bool)
	// Close is called once, when it has left the Cache and nobody has it pinned.
	Close()
}

// Config says what a Cache holds, and how much.
type Config[K comparable, V Value] struct {
	// Load runs on a goroutine of its own, and should return when ctx ends. Its error is
	// remembered, unless it has a method Transient.
	Load func(ctx context.Context, key K) (V, error)
	// Share gives the same result for keys that one Value serves. Their failures
	// stay apart, since a file that is not at one path may be at another.
	Share  func(K) K
	Budget int64
	// TTL is how long a failure is remembered, and the time between reviews.
	TTL time.Duration
}

// Cache is safe for concurrent use.
type Cache[K comparable, V Value] struct {
	config Config[K, V]
	// life ends on Close, and with it the loads in progress.
	life  context.Context
	end   context.CancelFunc
	clock atomic.Uint32 // ticks whenever the budget is enforced; orders the uses of entries

	mu        sync.RWMutex
	entries   map[K]*Entry[K, V] // loading or loaded, by shared key
	failures  failures[K]
	abandoned int
	idle      *time.Timer // runs while the budget is exceeded
	stats     Stats
}

// Stats holds a Cache's counters. They are documented on symbolize.Stats.
type Stats struct {
	Loads, FailedLoads, Evictions int64
	LoadTime                      time.Duration
	Files, Loading                int64
	Bytes, HeapBytes, MappedBytes int64
}

// New returns an empty Cache.
func New[K comparable, V Value](config Config[K, V]) *Cache[K, V] {
	c := &Cache[K, V]{config: config, entries: map[K]*Entry[K, V]{}, failures: newFailures[K](config.Budget)}
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// Peek returns what is known of key without loading it.
func (c *Cache[K, V]) Peek(key K) (pin Pin[K, V], known bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.peek(key)
}

func (c *Cache[K, V]) peek(key K) (pin Pin[K, V], known bool) {
	if e := c.entries[c.config.Share(key)]; e != nil && e.loaded {
		return e.Pin() // an entry is taken out of the map before it is closed
	}
	pin.Err = c.failures.get(key)
	return pin, pin.Err != nil
}

// Forget drops the values, failures and loads in progress of the keys that match.
// Whoever waits for such a load starts another.
func (c *Cache[K, V]) Forget(match func(K) bool) {
	c.mu.Lock()
	c.failures.forget(match)
	var dropped []*Entry[K, V]
	for _, e := range c.entries {
		if match(e.key) {
			dropped = append(dropped, c.remove(e))
		}
	}
	c.mu.Unlock()
	closeAll(dropped)
}

// Stats returns the counters as they stand.
func (c *Cache[K, V]) Stats() Stats {
	c.mu.RLock()
	defer c.mu.RUnlock()
	s := c.stats
	s.Bytes, s.HeapBytes = c.charged(), s.HeapBytes+c.failures.bytes
	return s
}

// Close ends the loads in progress, and closes each value once it is released. It
// does not wait.
func (c *Cache[K, V]) Close() {
	c.end()
	c.Forget(func(K) bool { return true })
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle != nil {
		c.idle.Stop()
	}
}
