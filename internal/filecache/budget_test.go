package filecache

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const fileSize = 1 << 20

// mappedFile is resident from each use until it is shed or closed.
type mappedFile struct {
	resident atomic.Bool
	sheds    atomic.Int32
}

func (*mappedFile) Size() (heap, mapped int64)         { return 0, fileSize }
func (*mappedFile) Review() func(context.Context) bool { return nil }
func (f *mappedFile) Close()                           { f.resident.Store(false) }

func (f *mappedFile) Shed() {
	f.resident.Store(false)
	f.sheds.Add(1)
}

func TestEvictingLeavesMemoryForTheWorkInProgress(t *testing.T) {
	const fit, budget = 39, 40 * fileSize
	cache := New(Config[int, *mappedFile]{
		Load:   func(context.Context, int) (*mappedFile, error) { return new(mappedFile), nil },
		Share:  func(key int) int { return key },
		Budget: budget,
	})
	defer cache.Close()
	files := map[int]*mappedFile{}
	use := func(key int) {
		pin, err := cache.Get(t.Context(), key)
		require.NoError(t, err)
		defer pin.Release()
		files[key] = pin.Value
		pin.Value.resident.Store(true)
	}
	resident := func() (bytes int) {
		for _, f := range files {
			if f.resident.Load() {
				bytes += fileSize
			}
		}
		return bytes
	}

	for key := range fit {
		use(key)
	}
	assert.Equal(t, fit*fileSize, resident(), "files that fit stay resident")

	for key := fit; key < 3*fit; key++ {
		use(key)
		use(2 * fit / 3) // it was not among the first to be shed, and is never among the oldest
		assert.LessOrEqual(t, resident(), budget*3/4)
	}
	assert.EqualValues(t, fit, cache.Stats().Files)
	assert.Zero(t, files[2*fit/3].sheds.Load())
	for key, f := range files {
		assert.LessOrEqual(t, f.sheds.Load(), int32(1), "file %d", key)
	}
}
