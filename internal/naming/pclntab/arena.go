package pclntab

import (
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/chunked"
)

const chunkLen = 1024

// An arena is a list that one goroutine appends to while others read what it
// has told them of. Elements never move, and refer to each other by index, which
// is smaller than a pointer and no work for the collector.
type arena[E any] struct {
	chunks atomic.Pointer[[]*[chunkLen]E]
	len    uint32
}

func (a *arena[E]) at(i uint32) *E { return &(*a.chunks.Load())[i/chunkLen][i%chunkLen] }

// add appends e and returns its index, which is never zero.
func (a *arena[E]) add(e E) uint32 {
	if a.len%chunkLen == 0 {
		var chunks []*[chunkLen]E
		if a.len > 0 {
			chunks = *a.chunks.Load()
		}
		a.chunks.Store(new(append(chunks, (*[chunkLen]E)(chunked.Table[E](chunkLen)))))
		a.len = max(a.len, 1)
	}
	*a.at(a.len) = e
	a.len++
	return a.len - 1
}
