//go:build linux

package bench

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testenv"
)

// perfDir is a folder with the command in it, for recordings.
type perfDir struct {
	b   *testing.B
	dir string
}

func newPerfDir(b *testing.B) perfDir {
	testenv.Tool(b, "perf")
	d := perfDir{b, b.TempDir()}
	build := exec.Command("go", "build", "-o", filepath.Join(d.dir, "symreplay"), "./examples/symreplay")
	build.Dir = testenv.Root(b)
	require.NoError(b, build.Run())
	return d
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
	d := newPerfDir(b)
	testenv.Tool(b, "g++")
	require.NoError(b, os.WriteFile(filepath.Join(d.dir, "f.cc"), []byte(source), 0o666))
	d.output(perfRecord + "-N -F 2999 -m 4096 --call-graph dwarf -- g++ -O2 -pipe -S f.cc")
	d.race("perf script --no-inline")
}

// BenchmarkWholeStacksOfNode reports the share of stacks that reach main or the
// start of a thread: ours, perf's, and perf's after perf inject --jit.
func BenchmarkWholeStacksOfNode(b *testing.B) {
	const script = `
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }
function work() {
	const rows = Array.from({length: 20000}, (_, i) => ({key: "x" + Math.random(), i}))
	rows.sort((a, b) => a.key < b.key ? -1 : 1)
	return JSON.parse(JSON.stringify(rows)).filter(row => /x0\.[1-3]+/.test(row.key))
}
while (process.cpuUsage().user < 2e6) fib(25), work()`
	d := newPerfDir(b)
	d.output(perfRecord+"-F 999 -m 2048 --call-graph dwarf,32768 --", testenv.Tool(b, "node"), "--perf-prof", "-e", script)
	d.output("perf inject --jit -i perf.data -o injected.data")
	outermost := regexp.MustCompile(`\b(main|_start|_dl_start|start_thread)\b`)
	share := func(stacks [][]byte) float64 {
		all := len(stacks)
		return 100 * float64(all-len(slices.DeleteFunc(stacks, outermost.Match))) / float64(all)
	}
	for b.Loop() {
		var stacks [][]byte
		for line := range bytes.Lines(d.output("./symreplay script --json --no-lines perf.data")) {
			var sample struct {
				Stack []struct{ Frames []struct{ Symbol string } }
			}
			require.NoError(b, json.Unmarshal(line, &sample))
			symbols, err := json.Marshal(sample)
			require.NoError(b, err)
			stacks = append(stacks, symbols)
		}
		b.ReportMetric(share(stacks), "%whole")
		for file, unit := range map[string]string{"perf.data": "%whole-perf", "injected.data": "%whole-injected"} {
			text := d.output("perf script --no-inline --no-demangle -F tid,ip,sym -i", file)
			b.ReportMetric(share(bytes.Split(bytes.TrimSpace(text), []byte("\n\n"))), unit)
		}
	}
	b.ReportMetric(0, "ns/op")
}
