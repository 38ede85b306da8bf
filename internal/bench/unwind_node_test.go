//go:build linux

package bench

import (
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/perfdata"
)

// nodeStart is what node's main calls, as a tail call.
const nodeStart = "node::Start"

// BenchmarkNodeWholeStacks reports no time, but the share of a node process's
// main-thread samples whose stack reaches down to main: by us, by perf, and by
// perf after "perf inject --jit".
func BenchmarkNodeWholeStacks(b *testing.B) {
	folder, perfTool := b.TempDir(), testenv.Tool(b, "perf")
	perf := func(args string, more ...string) string {
		cmd := exec.Command(perfTool, slices.Concat([]string{"--buildid-dir", folder}, strings.Fields(args), more)...)
		cmd.Dir = folder
		out, err := cmd.Output()
		require.NoError(b, err, "perf %s", args)
		return string(out)
	}
	script, err := filepath.Abs("testdata/mixed.js")
	require.NoError(b, err)
	perf("record -e cpu-clock -k mono -N -F 999 -m 1024 --call-graph dwarf,32768 -o plain --",
		testenv.Tool(b, "node"), "--perf-prof", "--perf-prof-unwinding-info", script)
	perf("inject --jit -i plain -o injected")

	samples, whole := countWholeStacks(b, filepath.Join(folder, "plain"))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(samples), "samples")
	b.ReportMetric(100*float64(whole)/float64(samples), "%whole")
	for file, unit := range map[string]string{"plain": "perf-%whole", "injected": "perf-inject-%whole"} {
		theirs := 0
		for stack := range strings.SplitSeq(perf("script --no-inline --max-stack 4096 -F ip,sym -i "+file), "\n\n") {
			if strings.Contains(stack, nodeStart) {
				theirs++
			}
		}
		b.ReportMetric(100*float64(theirs)/float64(samples), unit)
	}
}

func countWholeStacks(b *testing.B, path string) (samples, whole int) {
	r, err := perfdata.Open(path, symbolize.WithoutLines())
	require.NoError(b, err)
	defer func() { require.NoError(b, r.Close()) }()
	for {
		s, err := r.Next(b.Context())
		if err == io.EOF {
			return samples, whole
		}
		require.NoError(b, err)
		if s.PID != s.TID {
			continue
		}
		samples++
		if slices.ContainsFunc(s.Stack, func(at symbolize.Location) bool {
			return len(at.Frames) > 0 && strings.HasPrefix(at.Frames[0].Function, nodeStart)
		}) {
			whole++
		}
	}
}
