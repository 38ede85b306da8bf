package dwarf

import (
	"sync"
	"sync/atomic"
)

// A once guards the making of one table. It differs from sync.Once after a panic,
// which here is a fault in the mapped file: those who waited then meet the same
// fault, where they would go on to use half a table.
type once struct {
	done atomic.Bool
	mu   sync.Mutex
}

func (o *once) do(build func()) {
	if o.done.Load() {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.done.Load() {
		build()
		o.done.Store(true)
	}
}
