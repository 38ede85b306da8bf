//go:build linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

// perfDir is a folder with the command in it, for recordings.
type perfDir struct {
	b   *testing.B
	dir string
}

func newPerfDir(b *testing.B) perfDir {
	testenv.Tool(b, "perf")
	return perfDir{b, filepath.Dir(symreplayCommand(b))}
}

func (d perfDir) command(words string, more ...string) *exec.Cmd {
	args := append(strings.Fields(words), more...)
	cmd := exec.Command(args[0], args[1:]...)
	// perf keeps a cache under HOME, and would fetch debug files.
	cmd.Dir, cmd.Env = d.dir, append(os.Environ(), "HOME="+d.dir, "DEBUGINFOD_URLS=")
	return cmd
}

func (d perfDir) output(words string, more ...string) []byte {
	out, err := d.command(words, more...).Output()
	require.NoError(d.b, err, words)
	return out
}

// cpuTime runs a command with its output discarded, and counts its children too.
func (d perfDir) cpuTime(words string) time.Duration {
	cmd := d.command(words)
	require.NoError(d.b, cmd.Run(), words)
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

func (d perfDir) race(peer string) {
	var ours, theirs []time.Duration
	for d.b.Loop() {
		ours = append(ours, d.cpuTime("./symreplay script perf.data"))
		theirs = append(theirs, d.cpuTime(peer+" -i perf.data"))
	}
	d.b.ReportMetric(0, "ns/op")
	d.b.ReportMetric(slices.Min(ours).Seconds(), "cpu-s")
	d.b.ReportMetric(slices.Min(theirs).Seconds()/slices.Min(ours).Seconds(), "x-perf")
}

const perfRecord = "perf record -e cpu-clock -k mono --no-bpf-event -o perf.data "

// BenchmarkScriptWithInlines replays 20,000 stack copies of an optimised C++
// program, with lines and inlined frames, beside perf script.
func BenchmarkScriptWithInlines(b *testing.B) {
	source, d := filepath.Join(testenv.Shared(b, "recordings/native-dwarf"), "app.cc"), newPerfDir(b)
	testenv.Tool(b, "g++")
	d.output("g++ -g -fomit-frame-pointer -pthread -O2 -o app", source)
	d.output("g++ -g -fomit-frame-pointer -pthread -O1 -fno-pie -no-pie -o worker", source)
	d.output(perfRecord + "-F 3997 -m 4096 --call-graph dwarf -- ./app 358")
	d.race("perf script")
}

// BenchmarkScriptOfCompiler replays the deep and varied stacks of g++ at work,
// beside a perf script that leaves inlined frames out.
func BenchmarkScriptOfCompiler(b *testing.B) {
	const source = "#include <regex>\nbool f(const char *a, const char *b) { return std::regex_search(a, std::regex(b)); }\n"
	testenv.Tool(b, "g++")
	// Unless told not to, perf record keeps a copy of the kernel's symbols.
	for _, mode := range []struct{ name, flag string }{{"default", ""}, {"no-cache", "-N"}} {
		b.Run(mode.name, func(b *testing.B) {
			d := newPerfDir(b)
			require.NoError(b, os.WriteFile(filepath.Join(d.dir, "f.cc"), []byte(source), 0o666))
			d.output(perfRecord + mode.flag + " -F 2999 -m 4096 --call-graph dwarf -- g++ -O2 -pipe -S f.cc")
			d.race("perf script --no-inline")
		})
	}
}
