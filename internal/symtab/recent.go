package symtab

import (
	"math/rand/v2"
	"sync/atomic"
)

// recent remembers the Entries of addresses that were asked about. A profile asks
// about the same few thousand again and again, and in a large file the index is
// spread over more memory than the processor's cache holds. A hit here is one
// load from a small table, in place of two from large ones.
type recent []atomic.Pointer[Entry]

const (
	recentBits = 14
	// A table with fewer spans fits the processor's cache as it is.
	minSpansForRecent = 1 << recentBits
	// A taken slot is replaced only one time in this many. Addresses that share
	// one would otherwise keep writing to a cache line that other cores read.
	replaceOneIn = 256
)

func newRecent(spans int) recent {
	if spans < minSpansForRecent {
		return nil
	}
	return make(recent, 1<<recentBits)
}

func (r recent) slot(addr uint64) *atomic.Pointer[Entry] {
	return &r[uint32(addr>>4)*0x9e3779b1>>(32-recentBits)]
}

func (r recent) get(addr uint64) *Entry {
	if r == nil {
		return nil
	}
	if e := r.slot(addr).Load(); e != nil && addr-e.Start < e.End-e.Start {
		return e
	}
	return nil
}

// offer may keep e, which must be the answer for all of [e.Start, e.End).
func (r recent) offer(addr uint64, e *Entry) {
	if r == nil {
		return
	}
	if slot := r.slot(addr); slot.Load() == nil || rand.Uint32()%replaceOneIn == 0 {
		slot.Store(e)
	}
}
