//go:build linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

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

// commandCost returns a command's CPU time, its children's included, and its peak
// memory in MB. GNU time measures that, since a child of ours starts with our own.
func commandCost(b *testing.B, stdin string, args []string) (time.Duration, float64) {
	peak := filepath.Join(b.TempDir(), "peak")
	cmd := exec.Command(testenv.Tool(b, "time"), append([]string{"-f", "%M", "-o", peak}, args...)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	if err := cmd.Run(); err != nil {
		b.Fatalf("%s: %v: %s", args[0], err, &stderr)
	}
	text, err := os.ReadFile(peak)
	if err != nil {
		b.Fatal(err)
	}
	kb, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	if err != nil {
		b.Fatal(err)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), kb / 1024
}

// raceCommands alternates two commands, and reports the ratios of their best runs.
func raceCommands(b *testing.B, stdin string, ours, peer []string) {
	var cpu [2]time.Duration
	var mb [2]float64
	for b.Loop() {
		for i, args := range [][]string{ours, peer} {
			if c, m := commandCost(b, stdin, args); cpu[i] == 0 || c < cpu[i] {
				cpu[i], mb[i] = c, m
			}
		}
	}
	b.ReportMetric(float64(cpu[0]), "ns/op")
	b.ReportMetric(mb[0], "MB")
	b.ReportMetric(float64(cpu[1])/float64(cpu[0]), "x-as-fast")
	b.ReportMetric(mb[0]/mb[1], "of-peer-memory")
}
