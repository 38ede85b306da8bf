package perfdata

import (
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/symbolize"
)

func run(t *testing.T, tool string, args ...string) {
	t.Helper()
	out, err := exec.Command(testenv.Tool(t, tool), args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// namesIn lists, sorted, what the samples in one module are called in each thread.
func namesIn(t *testing.T, recording, module string, opts ...symbolize.Option) []string {
	r, err := Open(recording, opts...)
	require.NoError(t, err)
	defer func() { assert.NoError(t, r.Close()) }()
	seen := map[string]bool{}
	for {
		s, err := r.Next(t.Context())
		if err == io.EOF {
			return slices.Sorted(maps.Keys(seen))
		}
		require.NoError(t, err)
		// The loader's calls and the PLT are sampled now and then.
		if name := describe(&s.Stack[0]); s.Stack[0].Module == module && (strings.Contains(name, "_work") || len(s.Stack[0].Frames) == 0) {
			seen[s.Thread+": "+name] = true
		}
	}
}

func TestLibraryReplacedDuringARealRecording(t *testing.T) {
	t.Setenv("HOME", t.TempDir()) // for perf's cache
	dir := t.TempDir()
	record := []string{"record", "-q", "--no-bpf-event", "-e", "cpu-clock/freq=499/u", "-o"}
	out, err := exec.Command(testenv.Tool(t, "perf"), append(record, filepath.Join(dir, "probe"), "true")...).CombinedOutput()
	testenv.Need(t, err == nil, fmt.Sprintf("perf cannot record here: %s", out))
	host := filepath.Join(dir, "host")
	run(t, "gcc", "-o", host, "testdata/replaced.c", "-ldl")
	for salt, name := range []string{"old", "new"} { // a name alone does not change the build ID
		run(t, "gcc", "-shared", "-fPIC", "-Wl,--build-id", "-DNAME="+name+"_work", fmt.Sprint("-DSALT=", salt), "-o", filepath.Join(dir, name), "testdata/replaced.c")
	}
	place := func(build, path string) string {
		data, err := os.ReadFile(filepath.Join(dir, build))
		require.NoError(t, err)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, data, 0o755))
		return path
	}

	for _, flags := range []string{"", "-k mono", "-B", "--buildid-mmap"} {
		for _, runsAgain := range []bool{true, false} {
			work := t.TempDir()
			lib, recording := place("old", filepath.Join(work, "lib.so")), filepath.Join(work, "perf.data")
			args := slices.Concat(record, []string{recording}, strings.Fields(flags), []string{host, lib, place("new", filepath.Join(work, "next.so"))})
			var after []string
			if runsAgain {
				args, after = append(args, "again"), []string{"after: new_work"}
			}
			run(t, "perf", args...)
			assert.Equal(t, append(after, "before: wrong-build lib.so"), namesIn(t, recording, lib), "%q", flags)

			if flags == "--buildid-mmap" {
				root := t.TempDir()
				place("old", filepath.Join(root, lib))
				assert.Equal(t, append(after, "before: old_work"), namesIn(t, recording, lib, symbolize.WithRoot(root)))
			}
		}
	}
}

func TestAReplayMapsEachBinaryOnce(t *testing.T) {
	root, err := filepath.Abs(demo)
	require.NoError(t, err)
	r, err := Open(root+"/perf.data.gz", symbolize.WithRoot(root))
	require.NoError(t, err)
	require.NotEmpty(t, stacks(t, r))
	count := func() int {
		mappings, err := os.ReadFile("/proc/self/maps")
		require.NoError(t, err)
		return strings.Count(string(mappings), root+"/tmp/demo/vm\n")
	}
	assert.Equal(t, 1, count())
	require.NoError(t, r.Close())
	assert.Zero(t, count())
}
