//go:build linux

package bench

import (
	"cmp"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

// symreplayCommand builds the command and returns its path.
func symreplayCommand(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "symreplay")
	cmd := exec.Command(testenv.Tool(b, "go"), "build", "-o", path, "./examples/symreplay")
	cmd.Dir = testenv.Root(b)
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return path
}

// cost is a command's time, with its children's, and its peak memory.
type cost struct {
	wall, cpu time.Duration
	mb        float64
}

// commandCost has GNU time measure the memory, since a child of ours starts with our own.
func commandCost(b *testing.B, stdin string, args []string) cost {
	folder := b.TempDir()
	peak := filepath.Join(folder, "peak")
	require.NoError(b, os.WriteFile(filepath.Join(folder, "stdin"), []byte(stdin), 0o666))
	input, err := os.Open(filepath.Join(folder, "stdin"))
	require.NoError(b, err)
	defer input.Close()
	cmd := exec.Command(testenv.Tool(b, "time"), append([]string{"-f", "%M", "-o", peak}, args...)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = input, &stderr
	start := time.Now()
	err = cmd.Run()
	wall := time.Since(start)
	require.NoError(b, err, "%s: %s", args[0], &stderr)
	text, err := os.ReadFile(peak)
	require.NoError(b, err)
	kb, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	require.NoError(b, err)
	return cost{wall, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), kb / 1024}
}

// raceCommands runs ours and its peers in turn, and compares our best run with that of
// the peer that is fastest by the wall clock.
func raceCommands(b *testing.B, stdin string, ours []string, peers ...[]string) {
	raceFed(b, slices.Repeat([]string{stdin}, 1+len(peers)), ours, peers...)
}

// raceFed is raceCommands with an input of its own for each.
func raceFed(b *testing.B, stdins []string, ours []string, peers ...[]string) {
	commands := append([][]string{ours}, peers...)
	best := slices.Repeat([]cost{{math.MaxInt64, math.MaxInt64, math.MaxFloat64}}, len(commands))
	for b.Loop() {
		for i, args := range commands {
			c := commandCost(b, stdins[i], args)
			best[i] = cost{min(c.wall, best[i].wall), min(c.cpu, best[i].cpu), min(c.mb, best[i].mb)}
		}
	}
	us, them := best[0], slices.MinFunc(best[1:], func(x, y cost) int { return cmp.Compare(x.wall, y.wall) })
	peer := filepath.Base(peers[slices.Index(best[1:], them)][0])
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(us.wall.Seconds(), "wall-s")
	b.ReportMetric(us.cpu.Seconds(), "cpu-s")
	b.ReportMetric(us.mb, "MB")
	b.ReportMetric(float64(them.wall)/float64(us.wall), "wall-x-"+peer)
	b.ReportMetric(float64(them.cpu)/float64(us.cpu), "cpu-x")
	b.ReportMetric(us.mb/them.mb, "of-its-memory")
}
