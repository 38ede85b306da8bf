// Package readlock is a reader-writer lock for data that many goroutines read
// for a few nanoseconds at a time. Readers of a sync.RWMutex all write to one
// cache line, so two cores do less than one; here each writes to its own.
package readlock

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"
)

const stripeBits = 5

// Mutex is unlocked when zero. It is not reentrant, and must not be copied.
// A writer waits for readers by yielding, so readers must not block.
type Mutex struct {
	slow    sync.RWMutex // orders writers, and parks the readers that meet one
	writing atomic.Bool
	_       [64]byte
	stripes [1 << stripeBits]struct {
		readers atomic.Int32
		_       [60]byte
	}
}

// Ticket says how a reader got in.
type Ticket int

const viaSlow Ticket = -1

// RLock locks m for reading. The Ticket goes to RUnlock.
func (m *Mutex) RLock() Ticket {
	// A stack address tells goroutines apart at no cost. Any stripe is correct.
	var local byte
	i := uint64(uintptr(unsafe.Pointer(&local))>>11) * 0x9e3779b97f4a7c15 >> (64 - stripeBits)
	m.stripes[i].readers.Add(1)
	if !m.writing.Load() {
		return Ticket(i)
	}
	m.stripes[i].readers.Add(-1)
	m.slow.RLock()
	return viaSlow
}

// RUnlock undoes the RLock that gave t.
func (m *Mutex) RUnlock(t Ticket) {
	if t == viaSlow {
		m.slow.RUnlock()
		return
	}
	m.stripes[t].readers.Add(-1)
}

// Lock locks m for writing.
func (m *Mutex) Lock() {
	m.slow.Lock()
	m.writing.Store(true)
	for i := range m.stripes {
		for m.stripes[i].readers.Load() != 0 {
			runtime.Gosched()
		}
	}
}

// Unlock undoes Lock.
func (m *Mutex) Unlock() {
	m.writing.Store(false)
	m.slow.Unlock()
}
