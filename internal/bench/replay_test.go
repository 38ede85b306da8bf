//go:build linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

// record returns the path of a recording of a shell command. With -N, perf keeps no
// copy of the kernel's symbols, so each tool must ask the kernel for them.
func record(b *testing.B, options, command string) string {
	path := filepath.Join(b.TempDir(), "perf.data")
	args := append(strings.Fields("record -e cpu-clock -k mono -N -m 4096 "+options), "-o", path, "--", "sh", "-c", command)
	out, err := exec.Command(testenv.Tool(b, "perf"), args...).CombinedOutput()
	require.NoError(b, err, "%s", out)
	return path
}

// compileRegex gives deep and varied stacks in a large binary.
const compileRegex = `printf '#include <regex>\nbool f(const char *a, const char *b) { return std::regex_search(a, std::regex(b)); }\n' |
	g++ -O2 -pipe -S -x c++ -o /dev/null -`

// BenchmarkReplay races the newest perf, which leaves out inlined frames here, and
// samply, which names nothing.
func BenchmarkReplay(b *testing.B) {
	b.Setenv("DEBUGINFOD_URLS", "") // or perf would fetch debug files
	command, perf, samply := symreplayCommand(b), testenv.Tool(b, "perf-newest"), testenv.Tool(b, "samply")
	testenv.Tool(b, "g++")
	for _, input := range []struct{ name, options, command string }{
		{"chains", "-F 9999 -g", "go build -a -p 1 fmt"},
		{"copies", "-F 2999 --call-graph dwarf", compileRegex},
	} {
		b.Run(input.name, func(b *testing.B) {
			data := record(b, input.options, input.command)
			imports := []string{samply, "import", "-s", "-o", os.DevNull, data}
			b.Run("script", func(b *testing.B) {
				raceCommands(b, "", []string{command, "script", data}, []string{perf, "script", "--no-inline", "-i", data})
			})
			b.Run("report", func(b *testing.B) {
				raceCommands(b, "", []string{command, "report", data}, []string{perf, "report", "--stdio", "--no-inline", "-g", "none", "-i", data}, imports)
			})
			b.Run("pprof", func(b *testing.B) {
				raceCommands(b, "", []string{command, "convert", "--to", "pprof", "-o", data + ".pb.gz", data}, imports)
			})
		})
	}
}

// BenchmarkLength reports the peak memory of a report on a recording of over 2 GB, and
// on a quarter as much of the same work.
func BenchmarkLength(b *testing.B) {
	command := symreplayCommand(b)
	testenv.Tool(b, "g++")
	for name, runs := range map[string]int{"short": 1, "long": 4} {
		b.Run(name, func(b *testing.B) {
			data := record(b, "-F 9999 --call-graph dwarf,16384", strings.Repeat(compileRegex+"\n", runs))
			info, err := os.Stat(data)
			require.NoError(b, err)
			var took cost
			for b.Loop() {
				took = commandCost(b, "", []string{command, "report", data})
			}
			b.ReportMetric(took.mb, "MB")
			b.ReportMetric(float64(info.Size())/1e6, "recording-MB")
		})
	}
}
