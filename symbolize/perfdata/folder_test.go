package perfdata

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "github.com/symreplay/symreplay/internal/testsupport/perftest"
	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/symbolize"
)

// replayFolder returns the samples' times, and the modules of their addresses.
func replayFolder(t *testing.T, path string) (times []symbolize.Time, modules []string, warnings error) {
	r, err := Open(path, symbolize.WithWarnings(func(err error) { warnings = errors.Join(warnings, err) }))
	require.NoError(t, err)
	defer func() { assert.NoError(t, r.Close()) }()
	for {
		s, err := r.Next(t.Context())
		if err == io.EOF {
			return times, slices.Compact(modules), warnings
		}
		require.NoError(t, err)
		times, modules = append(times, s.Time), append(modules, s.Stack[0].Module)
	}
}

func TestThreadsFolder(t *testing.T) {
	const samples = 6000
	head, random := pt.New(), rand.New(rand.NewPCG(3, 4))
	head.Features = map[uint64][]byte{24: head.Encode(uint64(1))}
	head.Mmap(0, 7, library("a"))
	cpus := []*pt.Recording{pt.New(), pt.New(), pt.New()}
	for i := range uint64(samples) {
		if i == samples/2 {
			cpus[2].Mmap(i*1e6+1, 7, library("b"))
		}
		sampleAt(cpus[random.IntN(2)], (i+1)*1e6, 7, 0x1000)
	}
	cpus[1].Compress(81, 500)
	dir := tree(t, map[string]string{
		"data": string(head.File()), "data.0": string(cpus[0].Data), "data.1": string(cpus[1].Data), "data.2": string(cpus[2].Data), "data.3": "",
	})
	for _, path := range []string{dir, filepath.Join(dir, "data")} {
		times, modules, warnings := replayFolder(t, path)
		assert.NoError(t, warnings)
		assert.Len(t, times, samples)
		assert.True(t, slices.IsSorted(times))
		assert.Equal(t, []string{"/nowhere/a", "/nowhere/b"}, modules)
	}

	require.NoError(t, os.Truncate(filepath.Join(dir, "data.0"), 100))
	cut, _, warnings := replayFolder(t, dir)
	assert.ErrorContains(t, warnings, "data.0: cut short")
	require.NoError(t, os.Remove(filepath.Join(dir, "data.0")))
	rest, _, warnings := replayFolder(t, dir)
	assert.ErrorContains(t, warnings, "data.0")
	assert.InDelta(t, samples/2, len(rest), samples/10)
	assert.Len(t, cut, len(rest)+1)
}

func TestKcoreFolderHasTheKernelsSymbols(t *testing.T) {
	r, err := Open(tree(t, map[string]string{"data": string(kernelRecording(0).File()), "kcore_dir/kallsyms": kernelSymbols}))
	require.NoError(t, err)
	assert.Equal(t, []string{kernelNamed}, stacks(t, r))
	assert.NoError(t, r.Close())
}

func TestRealThreadsFolder(t *testing.T) {
	perf, dir := testenv.Tool(t, "perf"), filepath.Join(t.TempDir(), "perf.data")
	const loop = `i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done`
	out, err := exec.Command(perf, "record", "-N", "--threads", "-e", "cpu-clock:u", "-o", dir, "sh", "-c", loop+" & "+loop+"; wait").CombinedOutput()
	testenv.Need(t, err == nil, string(out))
	listed, err := exec.Command(perf, "script", "-i", dir, "-F", "tid").Output()
	require.NoError(t, err)
	times, modules, warnings := replayFolder(t, dir)
	assert.NoError(t, warnings)
	assert.NotEmpty(t, times)
	assert.Len(t, times, len(strings.Fields(string(listed))))
	assert.True(t, slices.IsSorted(times))
	assert.NotContains(t, modules, "")
}
