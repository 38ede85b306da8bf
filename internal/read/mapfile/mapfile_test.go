package mapfile

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func write(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestOpen(t *testing.T) {
	for _, content := range []string{"", "content"} {
		f, err := Open(write(t, []byte(content)))
		require.NoError(t, err)
		assert.Equal(t, content, string(f.Data))
		assert.NoError(t, f.Close())
		assert.NoError(t, f.Close())
	}
	_, err := Open(t.TempDir())
	assert.ErrorIs(t, err, ErrNotRegular)
	_, err = Open(filepath.Join(t.TempDir(), "absent"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestReleaseLosesNothing(t *testing.T) {
	want := bytes.Repeat([]byte("x"), 1<<20)
	f, err := Open(write(t, want))
	require.NoError(t, err)
	defer f.Close()
	heap := bytes.Clone(want)
	for _, b := range [][]byte{f.Data, heap} {
		f.Release(b[7:])
		assert.True(t, bytes.Equal(want, b))
	}
}

func TestGuardCatchesFaultsAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows refuses to truncate a mapped file")
	}
	path := write(t, make([]byte, 1<<20))
	f, err := Open(path)
	require.NoError(t, err)
	defer f.Close()
	require.NoError(t, os.Truncate(path, 0))
	guarded := func(read func() byte) (_ byte, err error) {
		defer Recover(Guard(), &err)
		return read(), nil
	}
	_, err = guarded(func() byte { return f.Data[1<<19] })
	assert.ErrorIs(t, err, ErrFault)
	var none *byte
	assert.Panics(t, func() { _, _ = guarded(func() byte { return *none }) })
}

func TestGateReleasesOnceAfterTheLastReader(t *testing.T) {
	for range 200 {
		var g Gate
		var releases atomic.Int32
		var readers sync.WaitGroup
		first, _ := g.Enter()
		for range 4 {
			readers.Go(func() {
				for range 200 {
					if ticket, ok := g.Enter(); ok {
						assert.Zero(t, releases.Load())
						g.Leave(ticket)
					}
				}
			})
		}
		g.Close(func() { releases.Add(1) })
		require.Zero(t, releases.Load())
		g.Leave(first)
		readers.Wait()
		g.Close(func() { releases.Add(1) })
		_, ok := g.Enter()
		require.False(t, ok)
		require.EqualValues(t, 1, releases.Load())
	}
}
