package pclntab

import (
	"sync"
	"sync/atomic"
	"testing"
)

func TestArenaIsReadWhileItGrows(t *testing.T) {
	const n = 5 * chunkLen
	var (
		a    arena[uint32]
		last atomic.Uint32
		wg   sync.WaitGroup
	)
	last.Store(a.add(1))
	wg.Go(func() {
		for i := uint32(2); i <= n; i++ {
			last.Store(a.add(i))
		}
	})
	for i := uint32(1); i <= n; i++ {
		if at := min(i, last.Load()); *a.at(at) != at {
			t.Errorf("element %d is %d", at, *a.at(at))
		}
	}
	wg.Wait()
}
