package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWatchKeepsSnapshotsThatLookupReads(t *testing.T) {
	path, dir := fileWith(t, "perf-77.map", "1000 10 first\n1000 10 sec"), filepath.Join(t.TempDir(), "snapshots")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	results, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- run(ctx, []string{"watch", "--json", "--interval", "1ms", path, dir}, nil, stdout, io.Discard)
	}()
	copies := json.NewDecoder(results)
	next := func(want string) uint64 {
		var snapshot struct {
			File string
			Time uint64
		}
		require.NoError(t, copies.Decode(&snapshot))
		assert.Equal(t, filepath.Join(dir, fmt.Sprintf("perf-77.%d.map", snapshot.Time)), snapshot.File)
		text, err := os.ReadFile(snapshot.File)
		require.NoError(t, err)
		assert.Equal(t, want, string(text))
		return snapshot.Time
	}
	first := next("1000 10 first\n")

	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	_, err = f.WriteString("ond\n")
	require.NoError(t, err)
	require.NoError(t, f.Close())
	interrupt() // the last change is still copied
	second := next("1000 10 first\n1000 10 second\n")
	assert.Zero(t, <-status)

	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, 2)
	assert.Equal(t, "0x1000 first\n0x1000 second\n",
		succeed(t, "", "lookup", "--perfmap", dir, fmt.Sprint("1000@", first), fmt.Sprint("1000@", second)))
}
