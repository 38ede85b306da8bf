package store

import (
	"context"
	"io/fs"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/testsupport/backendtest"
)

const someBuild backendtest.Build = 1

var someID = model.FileID{BuildID: someBuild.ID()}

func filesWithBuild(t *testing.T) *Files {
	files := NewFiles(FinderFunc(func(_ context.Context, _ model.FileID, want Kind) (Source, error) {
		if want != KindBinary {
			return Source{}, fs.ErrNotExist
		}
		return Source{Data: someBuild.File("lib.full")}, nil
	}), nil)
	t.Cleanup(func() { require.NoError(t, files.Close()) })
	return files
}

func TestDecodingCountsAgainstTheBudget(t *testing.T) {
	files := filesWithBuild(t)
	ref := files.ref(someID)
	pin, err := ref.pin(t.Context())
	require.NoError(t, err)
	file := pin.Value
	opened, _ := file.Size()
	require.NotNil(t, file.unwindTable())
	pin.Release()
	_, err = files.Resolver(someID).Lookup(t.Context(), model.Query{Addr: backendtest.Hidden})
	require.NoError(t, err)
	decoded, _ := file.Size()
	assert.Greater(t, decoded, opened)
	assert.Greater(t, opened, int64(len(someBuild.File("lib.full"))))
	assert.GreaterOrEqual(t, files.Stats().HeapBytes, decoded)
}

func TestAResolverDoesNotHoldAFileThatWasDropped(t *testing.T) {
	files := filesWithBuild(t)
	resolver := files.Resolver(someID)
	_, err := resolver.Lookup(t.Context(), model.Query{Addr: backendtest.Hidden})
	require.NoError(t, err)
	ref := files.ref(someID)
	pin, err := ref.pin(t.Context())
	require.NoError(t, err)
	file := weak.Make(pin.Value)
	pin.Release()

	files.Forget(someID)
	assert.Eventually(t, func() bool {
		runtime.GC()
		return file.Value() == nil
	}, 10*time.Second, time.Millisecond)
	runtime.KeepAlive(resolver)
}

func TestSlowDecodingGivesUpItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files, start := filesWithBuild(t), time.Now()
		for range runtime.GOMAXPROCS(0) {
			done, err := files.admit(t.Context())
			require.NoError(t, err)
			defer done()
		}
		results, err := files.LookupAll(t.Context(), []Request{{File: someID, Offset: backendtest.Hidden}})
		require.NoError(t, err)
		assert.NotEmpty(t, results[0].Frames)
		assert.Equal(t, slowDecoding, time.Since(start))
	})
}
