package filecache

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// Entry is one load of a file, and then its place in the Cache. Keeping an Entry
// saves the next use a search, and does not keep its value in memory.
type Entry[K comparable, V Value] struct {
	cache *Cache[K, V]
	key   K // that was asked for
	done  chan struct{}
	// forgotten is closed if it leaves the Cache while it is loading.
	forgotten chan struct{}
	cancel    context.CancelFunc

	// These are guarded by Cache.mu.
	finished  bool
	abandoned bool // loading, with nobody waiting
	loaded    bool // and still in the Cache
	err       error
	// waiters keeps the value from being evicted before those who waited for it have
	// used it, which under a small budget could go on for ever.
	waiters      int
	heap, mapped int64  // as charged
	shedAfter    uint32 // lastUse when it was last shed, plus one

	// These are for those inside the gate.
	gate  mapfile.Gate
	value V
	timer *time.Timer // sets reviewDue; nil if there is nothing to review

	lastUse   atomic.Uint32 // Cache.clock at the latest Pin or Release
	heapLimit atomic.Int64  // the size at which it is charged anew
	reviewDue atomic.Bool
}

// Pin is a value that stays open until Release, or the reason for none.
type Pin[K comparable, V Value] struct {
	Value V
	Entry *Entry[K, V] // nil with Err, and after Release
	Err   error
	// Waited says that it had to be loaded.
	Waited bool
	ticket mapfile.Ticket
}

// Pin fails if the Entry has left the Cache. It takes no lock, and writes only when
// there is news, so that uses on several cores do not fight over a cache line.
func (e *Entry[K, V]) Pin() (Pin[K, V], bool) {
	ticket, ok := e.gate.Enter()
	if !ok {
		return Pin[K, V]{}, false
	}
	e.noteUse()
	// A file that nobody uses is not reviewed, and so costs its store nothing.
	if e.reviewDue.Load() && e.reviewDue.CompareAndSwap(true, false) {
		go e.review(e.value.Review())
	}
	return Pin[K, V]{Value: e.value, Entry: e, ticket: ticket}, true
}

// Touch notes a use of something that was made from the value. It reports false if the
// caller has to Pin, since the Entry has left the Cache or its review is due.
func (e *Entry[K, V]) Touch() bool {
	e.noteUse()
	return !e.gate.Closed() && !e.reviewDue.Load()
}

func (e *Entry[K, V]) noteUse() {
	if now := e.cache.clock.Load(); e.lastUse.Load() != now {
		e.lastUse.Store(now)
	}
}

// Release ends the use. It may be called again, and with Err.
func (p *Pin[K, V]) Release() {
	if p.Entry != nil {
		p.Entry.noteUse() // a batch may have held it for long
		p.Charge()
		p.Entry.gate.Leave(p.ticket)
		p.Entry = nil
	}
}

// Charge counts what the value has grown by against the budget, as Release does.
func (p *Pin[K, V]) Charge() {
	if heap, _ := p.Value.Size(); heap > p.Entry.heapLimit.Load() {
		p.Entry.cache.enforceBudget(p.Entry)
	}
}

// Invalidate drops the value, releases the Pin, and has err remembered for key.
func (p *Pin[K, V]) Invalidate(key K, err error) {
	c := p.Entry.cache
	c.mu.Lock()
	c.failures.add(key, err, c.config.TTL)
	c.mu.Unlock()
	p.Entry.Drop()
	p.Release()
	p.Err = err
}

// Drop takes the Entry out of the Cache, so that the next use loads it again.
func (e *Entry[K, V]) Drop() {
	e.cache.mu.Lock()
	e.cache.remove(e)
	e.cache.mu.Unlock()
	e.close()
}

func (e *Entry[K, V]) review(outdated func(context.Context) bool) {
	ctx, cancel := e.cache.loadContext(context.Background())
	defer cancel()
	if outdated(ctx) {
		e.Drop()
	} else if !e.gate.Closed() {
		e.timer.Reset(e.cache.config.TTL)
	}
}

// remove unlists an Entry. The caller holds c.mu, and closes what is returned once
// it has let go, since unmapping takes a while.
func (c *Cache[K, V]) remove(e *Entry[K, V]) (toClose *Entry[K, V]) {
	if shared := c.config.Share(e.key); c.entries[shared] == e {
		delete(c.entries, shared)
		if !e.finished {
			close(e.forgotten)
		}
	}
	e.cancel()
	if !e.loaded {
		return nil
	}
	e.loaded = false
	c.setCharge(e, 0, 0)
	c.stats.Files--
	return e
}

func (e *Entry[K, V]) close() {
	e.gate.Close(func() {
		if e.timer != nil {
			e.timer.Stop()
		}
		e.value.Close()
		e.value = *new(V)
	})
}

func closeAll[K comparable, V Value](entries []*Entry[K, V]) {
	for _, e := range entries {
		if e != nil {
			e.close()
		}
	}
}
