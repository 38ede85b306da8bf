package perfdata

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "github.com/symreplay/symreplay/internal/testsupport/perftest"
	"github.com/symreplay/symreplay/perfmap"
	"github.com/symreplay/symreplay/symbolize"
)

// jitdump has "old" at 0x7000 from time 100, and "new" there from time 200.
func jitdump(t *testing.T, pid int) string {
	var out bytes.Buffer
	w, err := perfmap.NewDumpWriter(&out, perfmap.Header{PID: pid})
	require.NoError(t, err)
	for i, name := range []string{"old", "new"} {
		_, err := w.Load(perfmap.Load{Time: perfmap.Time(100 + 100*i), Addr: 0x7000, Bytes: make([]byte, 16), Name: name})
		require.NoError(t, err)
	}
	return out.String()
}

// jitRecording has process 7 sampled before and after its code was replaced, and
// then a child that it forked in between.
func jitRecording(dump string) *pt.Recording {
	r := pt.New()
	r.Mmap(1, 7, anonymous)
	if dump != "" {
		r.Mmap(2, 7, pt.Mapping{Start: 0x9000, Size: 0x1000, Path: dump})
	}
	sampleAt(r, 150, 7, 0x7000)
	sampleAt(r, 250, 7, 0x7000)
	r.Fork(160, 7, 8, 8)
	r.Exit(300, 7, 7)
	r.Exit(1e9, 9, 9)
	sampleAt(r, 2e9, 8, 0x7000)
	return r
}

func TestFindsMaps(t *testing.T) {
	both := map[string]string{"app/jit-1.dump": jitdump(t, 1), "tmp/perf-7.map": "7000 10 mapped\n"}
	for name, c := range map[string]struct {
		files      map[string]string
		dump       string
		want, note string
	}{
		"jitdump under a container's PID": {both, "/app/jit-1.dump", "old; new; old", ""},
		"perf map":                        {both, "", "mapped; mapped; mapped", ""},
		"jitdump gone":                    {both, "/gone/jit-7.dump", "mapped; mapped; mapped", "--jitdump"},
		"neither":                         {nil, "", "no-jit-map; no-jit-map; no-jit-map", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := open(t, jitRecording(c.dump).File(), symbolize.WithRoot(tree(t, c.files)))
			assert.Equal(t, c.want, strings.Join(stacks(t, r), "; "))
			assertNote(t, r, c.note)
		})
	}
}

func assertNote(t *testing.T, r *Reader, want string) {
	t.Helper()
	notes := strings.Join(r.Summary().Notes, "\n")
	assert.Contains(t, notes, want)
	assert.Equal(t, want == "", notes == "", notes)
}

func TestGivenMaps(t *testing.T) {
	dir := tree(t, map[string]string{
		"tmp/perf-7.map": "7000 10 own\n", "perf-8.map": "7000 10 childs\n", "perf-1.map": "7000 10 inner\n",
		"renamed": "7000 10 renamed\n", "perf-2.map": "7000 10 strangers\n", "dump": jitdump(t, 1),
	})
	perfMap := func(name string) symbolize.Option { return symbolize.WithPerfMap(filepath.Join(dir, name), 0) }
	for want, c := range map[string]struct {
		opts []symbolize.Option
		note string
	}{
		"renamed; renamed; renamed":      {[]symbolize.Option{perfMap("renamed")}, ""},
		"inner; inner; inner":            {[]symbolize.Option{perfMap("perf-1.map")}, ""},
		"no-jit-map; no-jit-map; childs": {[]symbolize.Option{perfMap("perf-8.map")}, ""},
		"own; own; own":                  {[]symbolize.Option{perfMap("tmp/perf-7.map"), perfMap("perf-2.map")}, "was not used"},
		"old; new; old":                  {[]symbolize.Option{symbolize.WithJitdump(filepath.Join(dir, "dump"))}, ""},
	} {
		r := open(t, jitRecording("/app/jit-1.dump").Pipe(), append(c.opts, symbolize.WithRoot(dir))...)
		assert.Equal(t, want, strings.Join(stacks(t, r), "; "))
		assertNote(t, r, c.note)
	}
	r := open(t, jitRecording("").File(), perfMap("perf-1.map"))
	assert.Equal(t, "inner", stacks(t, r)[0])
	assertNote(t, r, "not in the recording")

	_, err := NewReader("test.data", bytes.NewReader(jitRecording("").File()), perfMap("missing"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestClockMismatch(t *testing.T) {
	recording := jitRecording("/jit-7.dump")
	recording.Events[0].PerfClock = true
	var warnings []error
	r := open(t, recording.File(), symbolize.WithRoot(tree(t, map[string]string{"jit-7.dump": jitdump(t, 7)})),
		symbolize.WithWarnings(func(err error) { warnings = append(warnings, err) }))
	for _, stack := range stacks(t, r) {
		assert.Contains(t, stack, "clock-mismatch")
	}
	require.Len(t, warnings, 1)
	assert.ErrorContains(t, warnings[0], "-k mono")
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestPipeWaitsForAMapWrittenOnExit(t *testing.T) {
	recording, root := jitRecording(""), tree(t, map[string]string{"tmp/other": ""})
	for i := range uint64(10000) {
		recording.Round()
		sampleAt(recording, 3e9+i, 8, 0x7000)
	}
	onExit := readerFunc(func([]byte) (int, error) {
		require.NoError(t, os.WriteFile(filepath.Join(root, "tmp/perf-7.map"), []byte("7000 10 late\n"), 0o666))
		return 0, io.EOF
	})
	r, err := NewReader("-", io.MultiReader(bytes.NewReader(recording.Pipe()), onExit), symbolize.WithRoot(root))
	require.NoError(t, err)
	got := stacks(t, r)
	assert.Len(t, got, 10003)
	assert.Equal(t, "late", got[0])
	assert.NoError(t, r.Close())
}

func TestEarlierProcesssMapIsLeftOut(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no /tmp")
	}
	pid := int32(1<<23 + os.Getpid()) // above any real one
	file := fmt.Sprintf("/tmp/perf-%d.map", pid)
	require.NoError(t, os.WriteFile(file, []byte("7000 10 name\n"), 0o600))
	defer func() { assert.NoError(t, os.Remove(file)) }()
	recording := pt.New()
	recording.Exec(1, pid, "app")
	recording.Mmap(2, pid, anonymous)
	sampleAt(recording, 3, pid, 0x7000)
	for want, began := range map[string]time.Duration{"name": -time.Hour, "no-jit-map": time.Hour} {
		r := open(t, recording.File())
		r.records.Wall = time.Now().Add(began)
		assert.Equal(t, []string{want}, stacks(t, r))
	}
}
