package symbolize_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/perfmap"
	"github.com/symreplay/symreplay/symbolize"
)

// A workload is a runtime that compiles and runs a function of any name on request.
type workload struct {
	*testing.T
	in      io.Writer
	out     *bufio.Reader
	mapPath string
}

func startWorkload(t *testing.T, argv ...string) *workload {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr = t.TempDir(), os.Stderr
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	w := &workload{t, in, bufio.NewReader(out), fmt.Sprintf("/tmp/perf-%d.map", cmd.Process.Pid)}
	t.Cleanup(func() {
		_ = in.Close()
		assert.NoError(t, cmd.Wait())
		_ = os.Remove(w.mapPath)
	})
	return w
}

// A round is what the workload says that it was running, when, and where.
type round struct {
	name     string
	from, to symbolize.Time
	addr     uint64
}

func (w *workload) run(n int) round {
	r := round{name: fmt.Sprintf("round_%02d", n)}
	_, err := fmt.Fprintln(w.in, r.name)
	require.NoError(w, err)
	_, err = fmt.Fscanln(w.out, &r.from, &r.to)
	require.NoError(w, err)
	text, err := os.ReadFile(w.mapPath)
	require.NoError(w, err)
	for line := range strings.Lines(string(text)) {
		if strings.Contains(line, r.name) {
			_, err = fmt.Sscanf(strings.TrimPrefix(line, "0x"), "%x", &r.addr)
			require.NoError(w, err)
		}
	}
	require.NotZero(w, r.addr, "%s was not compiled", r.name)
	return r
}

func offered(t *testing.T, j *symbolize.JIT, addr uint64, when symbolize.Time) (first, all string, flags symbolize.Flags) {
	res, err := j.Lookup(t.Context(), symbolize.Query{Addr: addr, Time: when})
	require.NoError(t, err)
	require.NotEmpty(t, res.Frames, "%#x at %d", addr, when)
	return res.Frames[0].Function, res.Frames[0].Function + strings.Join(res.Candidates, ""), res.Flags
}

// checkPast asks about each round once later ones have reused its addresses.
func checkPast(t *testing.T, j *symbolize.JIT, rounds []round) {
	for _, r := range rounds {
		for _, when := range []symbolize.Time{r.from, r.to} {
			first, all, flags := offered(t, j, r.addr, when)
			assert.Contains(t, all, r.name)
			assert.True(t, strings.Contains(first, r.name) || flags&symbolize.FlagAmbiguous != 0, "%s is called %s in silence", r.name, first)
		}
	}
}

func TestFollowsARunningNode(t *testing.T) {
	script, err := filepath.Abs("testdata/jit/rounds.js")
	require.NoError(t, err)
	w := startWorkload(t, testenv.Tool(t, "node"), "--perf-basic-prof", "--expose-gc", "--allow-natives-syntax", script)
	j, err := symbolize.OpenPerfMap(w.mapPath, symbolize.WithFollow(nil))
	require.NoError(t, err)
	defer j.Close()
	var (
		rounds []round
		now    []symbolize.Time
	)
	for n := range 8 {
		rounds = append(rounds, w.run(n))
		require.NoError(t, j.Refresh())
		now = append(now, perfmap.Now())
		first, _, flags := offered(t, j, rounds[n].addr, now[n])
		assert.Contains(t, first, rounds[n].name)
		assert.Zero(t, flags)
	}
	checkPast(t, j, rounds)
	reused := 0
	for n, r := range rounds {
		first, _, flags := offered(t, j, r.addr, now[n])
		assert.Contains(t, first, r.name)
		assert.Zero(t, flags)
		if latest, _, _ := offered(t, j, r.addr, 0); latest != first {
			reused++
		}
	}
	t.Logf("%d of %d addresses were reused", reused, len(rounds))
}

func TestFollowsTheSnapshotsOfARunningJVM(t *testing.T) {
	classes, snapshots := t.TempDir(), t.TempDir()
	out, err := exec.Command(testenv.Tool(t, "javac"), "-J-XX:TieredStopAtLevel=1", "-d", classes, "testdata/jit/Rounds.java").CombinedOutput()
	require.NoError(t, err, "%s", out)
	w := startWorkload(t, testenv.Tool(t, "java"), "-cp", classes, "-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:-Inline",
		"-XX:ReservedCodeCacheSize=4m", "-XX:SweeperThreshold=0.01", "Rounds")
	followed, err := symbolize.OpenPerfMap(w.mapPath, symbolize.WithFollow(nil))
	require.NoError(t, err)
	defer followed.Close()
	watch := perfmap.Watch(w.mapPath, perfmap.FollowOptions{}, func(text []byte, taken perfmap.Time) error {
		return os.WriteFile(fmt.Sprintf("%s/perf-1.%d.map", snapshots, taken), text, 0o600)
	})
	defer watch.Close()

	var rounds []round
	for n := range 7 {
		r := w.run(n)
		first, _, flags := offered(t, followed, r.addr, 0)
		assert.Contains(t, first, r.name)
		assert.Zero(t, flags)
		changed, err := watch.Poll()
		require.NoError(t, err)
		assert.True(t, changed)
		rounds = append(rounds, r)
	}
	replayed, err := symbolize.OpenPerfMap(snapshots)
	require.NoError(t, err)
	defer replayed.Close()
	for _, j := range []*symbolize.JIT{followed, replayed} {
		checkPast(t, j, rounds)
		for _, r := range rounds[1:] {
			first, _, _ := offered(t, j, r.addr, r.to)
			assert.Contains(t, first, r.name, "the nearer snapshot decides")
		}
	}
}
