package v8log

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/symbolize"
)

// nativeLog ticks all over a library and a damaged file, more often than is preloaded.
func nativeLog(t *testing.T) (text string, root symbolize.Option) {
	data, err := os.ReadFile("../pprof/testdata/lib.so")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "lib.so"), data, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cut.so"), data[:len(data)-100], 0o600))
	const base, next, size = 0x7f00_0000_0000, 0x10_0000, 0x2000
	l := newLog(node20).function(0x1000, 64, "js")
	for i, name := range []string{"/lib.so", "/cut.so"} {
		start := base + uint64(i)*next
		l.linef("shared-library,%s,%#x,%#x,0", name, start, start+size)
	}
	for i := range uint64(3 * maxPreloaded) {
		l.tick(base+i%2*next+i*5%size, 0x1008)
	}
	return l.linef("tick,damaged").String(), symbolize.WithRoot(dir)
}

func TestOutputDoesNotDependOnTheCores(t *testing.T) {
	text, root := nativeLog(t)
	one, several := read(t, text, root, symbolize.WithConcurrency(1)), read(t, text, root, symbolize.WithConcurrency(4))
	require.Nil(t, one.preloader)
	require.NotNil(t, several.preloader)
	assert.Contains(t, one.stacks(), "leaf unverified < js")
	assert.Greater(t, len(one.warnings), 1, "of the log and of the file")
	assert.Equal(t, one.warnings, several.warnings)
	assert.Equal(t, one.stacks(), several.stacks())
	assert.Equal(t, one.Summary(), several.Summary())
}

func TestEndingEarlyLeavesNoGoroutine(t *testing.T) {
	text, root := nativeLog(t)
	before := runtime.NumGoroutine()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, ctx := range []context.Context{nil, cancelled, t.Context()} {
		r, err := NewReader("test.log", strings.NewReader(text), root, symbolize.WithConcurrency(4))
		require.NoError(t, err)
		if ctx != nil {
			_, err = r.Next(ctx)
			require.Equal(t, ctx.Err(), err)
		}
		require.NoError(t, r.Close())
		for wait := time.Millisecond; runtime.NumGoroutine() > before; wait *= 2 {
			require.Less(t, wait, time.Minute, "goroutines are left")
			time.Sleep(wait)
		}
	}
}
