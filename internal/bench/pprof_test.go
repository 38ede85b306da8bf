//go:build linux

package bench

import (
	"debug/elf"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/pprof"
)

// BenchmarkPprofSymbolize races convert against go tool pprof -symbolize=local, on
// a profile of 100,000 locations in a Go program and in a C++ one. Go's pprof
// gives no inlined frames, so it does less.
func BenchmarkPprofSymbolize(b *testing.B) {
	goTool, command := testenv.Tool(b, "go"), symreplayCommand(b)
	output := func(args ...string) string {
		out, err := exec.Command(goTool, args...).Output()
		if err != nil {
			b.Fatal(err)
		}
		return strings.TrimSpace(string(out))
	}
	peer := output("tool", "-n", "pprof") // built now, not while it is timed
	for name, binary := range map[string]func() string{
		"go":  func() string { return output("tool", "-n", "compile") },
		"c++": func() string { return cxxProgram(b) },
	} {
		b.Run(name, func(b *testing.B) {
			in, out := filepath.Join(b.TempDir(), "in.pb.gz"), filepath.Join(b.TempDir(), "out.pb.gz")
			writeUnsymbolized(b, in, binary(), 100_000)
			raceCommands(b, "", []string{command, "convert", "--to", "pprof", "-o", out, in},
				[]string{peer, "-symbolize=local", "-proto", "-output", out, in})
		})
	}
}

// BenchmarkPprofMillion writes a profile of a million distinct addresses, as convert
// does for any recording.
func BenchmarkPprofMillion(b *testing.B) {
	var before, after runtime.MemStats
	for b.Loop() {
		runtime.GC()
		runtime.ReadMemStats(&before)
		var p pprof.Profile
		at := symbolize.Location{Result: symbolize.Result{Frames: []symbolize.Frame{{File: "a.c"}}, Module: "app"}}
		for i := range 1_000_000 {
			at.Addr, at.Frames[0].Function, at.Frames[0].Line = uint64(4*i), "f"+strconv.Itoa(i/100), i%1000
			p.Add(&symbolize.Sample{Stack: []symbolize.Location{at}})
		}
		if err := p.Write(io.Discard); err != nil {
			b.Fatal(err)
		}
		runtime.ReadMemStats(&after)
	}
	b.ReportMetric(float64(after.HeapSys-before.HeapInuse)/1e6, "heap-MB")
}

// cxxProgram is small, because the peer reads a whole unit for each address.
func cxxProgram(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "regex")
	cmd := exec.Command(testenv.Tool(b, "g++"), "-O2", "-g", "-no-pie", "-x", "c++", "-o", path, "-")
	cmd.Stdin = strings.NewReader("#include <cstdio>\ntemplate <int N> int f(int x) { return std::printf(\"%d\", x * N) + f<N - 1>(x + 1); }\n" +
		"template <> int f<0>(int x) { return x; }\nint main(int n, char **) { return f<20>(n); }\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return path
}

// writeUnsymbolized writes a profile of n locations all over a binary's code, ten
// to a sample.
func writeUnsymbolized(b *testing.B, path, binary string, n int) {
	f, err := elf.Open(binary)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	text, rng := f.Section(".text"), rand.New(rand.NewPCG(1, 2))
	m := &profile.Mapping{ID: 1, Start: text.Addr &^ 0xfff, Limit: (text.Addr + text.Size + 0xfff) &^ 0xfff, Offset: text.Offset &^ 0xfff, File: binary}
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}, Mapping: []*profile.Mapping{m}}
	for i := range n {
		p.Location = append(p.Location, &profile.Location{ID: uint64(i + 1), Mapping: m, Address: text.Addr + rng.Uint64N(text.Size)})
		if i%10 == 9 {
			p.Sample = append(p.Sample, &profile.Sample{Location: p.Location[i-9 : i+1], Value: []int64{1}})
		}
	}
	out, err := os.Create(path)
	if err == nil {
		err = p.Write(out)
		_ = out.Close()
	}
	if err != nil {
		b.Fatal(err)
	}
}
