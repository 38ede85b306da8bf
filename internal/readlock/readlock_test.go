package readlock

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReadersNeverSeeHalfAWrite(t *testing.T) {
	var (
		m    Mutex
		a, b int
		wg   sync.WaitGroup
	)
	for range 4 {
		wg.Go(func() {
			for range 2000 {
				m.Lock()
				a++
				b++
				m.Unlock()
				ticket := m.RLock()
				assert.Equal(t, a, b)
				m.RUnlock(ticket)
			}
		})
	}
	wg.Wait()
	assert.Equal(t, 8000, a)
}
