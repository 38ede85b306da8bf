package soak

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/backendtest"
	"github.com/symreplay/symreplay/symbolize"
)

var full = flag.Bool("full", false, "run TestLoad for a minute, with a budget of 256 MB")

const (
	builds  = 500
	callers = 8
	// maxFilesPerRequest is more than a batch loads at once.
	maxFilesPerRequest = 20
)

// TestLoad has eight callers ask about 500 binaries that are together ten times
// the budget.
func TestLoad(t *testing.T) {
	binary, duration := backendtest.Build(0).File("lib.full"), time.Second
	budget := int64(builds * len(binary) / 10)
	if *full {
		budget, duration = 256e6, time.Minute
		binary = largeBinary(t, int(10*budget/builds))
	}
	root, functions := writeFleet(t, binary, builds), functionsOf(t, binary)
	require.GreaterOrEqual(t, int64(builds*len(binary)), 10*budget)

	// With the collector's finalizers at work, a leaked descriptor could go
	// unseen; so the count is watched all along.
	descriptors, goroutines := openFiles(t), runtime.NumGoroutine()
	files := symbolize.NewFiles(symbolize.NewDirFinder(root), symbolize.WithBudget(budget), symbolize.WithWarnings(func(err error) { t.Error(err) }))
	ctx, cancel := context.WithTimeout(t.Context(), duration)
	defer cancel()
	var running sync.WaitGroup
	for range callers {
		running.Go(func() { ask(ctx, t, files, functions) })
	}
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		assert.LessOrEqual(t, openFiles(t), descriptors+4*maxFilesPerRequest*callers)
	}
	running.Wait()

	s, peak := files.Stats(), status(t, "VmHWM")
	t.Logf("%d lookups, %d loads, %d evictions; %d files in %d MB at the end; peak resident memory %d MB, %.2f times the budget",
		s.Lookups, s.Loads, s.Evictions, s.Files, s.Bytes/1e6, peak/1e6, float64(peak)/float64(budget))
	assert.Positive(t, s.Evictions)
	assert.Empty(t, s.Misses)
	if *full && !instrumented() {
		assert.LessOrEqual(t, peak, budget*3/2)
	}

	require.NoError(t, files.Close())
	for deadline := time.Now().Add(time.Minute); runtime.NumGoroutine() > goroutines; time.Sleep(time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "goroutines have leaked")
	}
	maps, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	assert.Zero(t, strings.Count(string(maps), root), "mappings have leaked")
	assert.Equal(t, descriptors, openFiles(t))
}

// ask makes requests until ctx ends: a few offsets or thousands, one by one or
// as a batch. Each answer is checked after the next request, by when its file
// may be gone.
func ask(ctx context.Context, t *testing.T, files *symbolize.Files, functions []function) {
	check := func() bool { return true }
	for ctx.Err() == nil {
		n := 1 + rand.N(maxFilesPerRequest)
		ids, tags := make([]symbolize.FileID, n), make([]string, n)
		for i := range n {
			b := rand.N[backendtest.Build](builds)
			ids[i].BuildID, tags[i] = b.ID(), b.Name("")
		}
		requests := make([]symbolize.Request, min(1<<rand.N(13), 8*len(functions)))
		want := make([]*function, len(requests))
		for i := range requests {
			want[i] = &functions[rand.N(len(functions))]
			requests[i] = symbolize.Request{File: ids[i%n], Offset: want[i].offset + rand.N(want[i].size)}
		}
		results, err := lookUp(ctx, files, requests, rand.N(2) == 0)
		if !check() || err != nil {
			return
		}
		check = func() bool {
			for i, res := range results {
				name, _, _ := strings.Cut(want[i].name, "_")
				right := len(res.Frames) > 0 && res.Frames[len(res.Frames)-1].Function == name+tags[i%n]
				for _, frame := range res.Frames {
					right = right && frame.Line > 0 && strings.HasSuffix(frame.Function, tags[i%n])
				}
				if !right {
					t.Errorf("%+v: got %+v, want %s", requests[i], res, name+tags[i%n])
					return false
				}
			}
			return true
		}
	}
}

func lookUp(ctx context.Context, files *symbolize.Files, requests []symbolize.Request, asBatch bool) (results []symbolize.Result, err error) {
	if asBatch {
		return files.LookupAll(ctx, requests)
	}
	results = make([]symbolize.Result, len(requests))
	for i := 0; i < len(requests) && err == nil; i++ {
		results[i], err = files.Resolver(requests[i].File).Lookup(ctx, symbolize.Query{Addr: requests[i].Offset})
	}
	return results, err
}

func openFiles(t *testing.T) int {
	entries, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	return len(entries)
}

// instrumented reports whether the race detector, which multiplies memory, is on.
func instrumented() bool {
	info, _ := debug.ReadBuildInfo()
	return info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
