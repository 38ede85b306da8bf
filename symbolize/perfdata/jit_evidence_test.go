package perfdata

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "github.com/symreplay/symreplay/internal/testsupport/perftest"
	"github.com/symreplay/symreplay/symbolize"
)

func TestSeveralJitdumpsInOneProcess(t *testing.T) {
	recording := jitRecording("/empty/jit-7.dump")
	recording.Mmap(3, 7, pt.Mapping{Start: 0xa000, Size: 0x1000, Path: "/full/jit-7.dump"})
	root := tree(t, map[string]string{"empty/jit-7.dump": jitdump(t, 7)[:40], "full/jit-7.dump": jitdump(t, 7)})
	assert.Equal(t, []string{"old", "new", "old"}, stacks(t, open(t, recording.File(), symbolize.WithRoot(root))))
}

func TestAJitdumpThatCannotBeOpenedIsNotCalledAbsent(t *testing.T) {
	root := tree(t, map[string]string{"bad/jit-7.dump": "not a dump at all"})
	assert.Equal(t, "no-file jit-7.dump", stacks(t, open(t, jitRecording("/gone/jit-7.dump").File(), symbolize.WithRoot(root)))[0])
	assert.Equal(t, "bad-file jit-7.dump", stacks(t, open(t, jitRecording("/bad/jit-7.dump").File(), symbolize.WithRoot(root)))[0])
}

func TestAJVMsLoneMapIsSureWhileNothingWasFreed(t *testing.T) {
	root := tree(t, map[string]string{"tmp/perf-7.map": "7000 10 void A.b()\n7100 10 Interpreter\n"})
	recording := pt.New()
	recording.Mmap(1, 7, pt.Mapping{Start: 0x100000, Size: 0x1000, Path: "/jdk/libjvm.so"})
	recording.Mmap(2, 7, anonymous)
	sampleAt(recording, 10, 7, 0x7000)
	sampleAt(recording, 20, 7, 0x7100)
	assert.Equal(t, []string{"void A.b()", "Interpreter"}, stacks(t, open(t, recording.File(), symbolize.WithRoot(root))))

	sampleAt(recording, 30, 7, 0x7080)
	got := stacks(t, open(t, recording.File(), symbolize.WithRoot(root)))
	assert.Contains(t, got[0], "name-inferred")
	assert.Equal(t, []string{"Interpreter", "not-in-jit-map perf-7.map"}, got[1:])
}

func TestAContainersMapIsFoundByItsAddresses(t *testing.T) {
	const heap = 0x7f00_0000_0000
	var own, other strings.Builder
	for n := range uint64(8) {
		fmt.Fprintf(&own, "%x 10 own\n", heap+16*n)
		fmt.Fprintf(&other, "%x 10 other\n", heap/2+16*n)
	}
	recording := pt.New()
	recording.Mmap(1, 7, pt.Mapping{Start: heap, Size: 0x1000, Path: "//anon"})
	sampleAt(recording, 10, 7, heap)
	files := map[string]string{"tmp/perf-1.map": own.String(), "tmp/perf-2.map": other.String()}
	r := open(t, recording.File(), symbolize.WithRoot(tree(t, files)))
	assert.Equal(t, []string{"own"}, stacks(t, r))
	assertNote(t, r, "")

	files["tmp/perf-3.map"] = own.String()
	assert.Contains(t, stacks(t, open(t, recording.File(), symbolize.WithRoot(tree(t, files))))[0], "unverified")
}

func TestAMapOfAnotherProcessWithThePIDIsNotSure(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no /tmp")
	}
	pid := int32(1<<24 + os.Getpid()) // above any real one
	file, path := fmt.Sprintf("/tmp/perf-%d.map", pid), filepath.Join(t.TempDir(), "perf.data")
	require.NoError(t, os.WriteFile(file, []byte("7000 10 name\n"), 0o600))
	defer func() { assert.NoError(t, os.Remove(file)) }()
	recording := pt.New()
	recording.Exec(1, pid, "app")
	recording.Mmap(2, pid, anonymous)
	sampleAt(recording, 3, pid, 0x7000)
	recording.Exit(4, pid, pid)
	first := func(written time.Duration) string {
		require.NoError(t, os.WriteFile(path, recording.File(), 0o600))
		require.NoError(t, os.Chtimes(file, time.Time{}, time.Now().Add(written)))
		r, err := Open(path)
		require.NoError(t, err)
		defer r.Close()
		return stacks(t, r)[0]
	}
	assert.Equal(t, "name", first(0))
	assert.Contains(t, first(-20*365*24*time.Hour), "unverified")
	assert.Contains(t, first(time.Hour), "unverified")

	recording.Exec(5, pid, "next")
	recording.Mmap(6, pid, anonymous)
	assert.Contains(t, first(0), "unverified", "the recording has a later one")
}
