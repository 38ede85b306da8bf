package symbolize_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/perfmap"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

func saveJITFile(t testing.TB, dir, name, content string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// reusingDump has "first" at 0x1000 from time 1000, moved to 0x2000 at 2000, and
// "second" at 0x1000 from 3000.
func reusingDump(t testing.TB, counter bool) string {
	var b bytes.Buffer
	w, err := perfmap.NewDumpWriter(&b, perfmap.Header{PID: 42, Machine: 62, Counter: counter})
	require.NoError(t, err)
	first, err := w.Load(perfmap.Load{Time: 1000, Addr: 0x1000, Name: "first", Bytes: bytes.Repeat([]byte{0x90}, 16), Lines: []perfmap.Line{{File: "a.src", Line: 3}}})
	require.NoError(t, err)
	require.NoError(t, w.Move(2000, first, 0x2000))
	_, err = w.Load(perfmap.Load{Time: 3000, Addr: 0x1000, Name: "second", Bytes: make([]byte, 16)})
	require.NoError(t, err)
	return b.String()
}

func closedLater(t testing.TB) func(*symbolize.JIT, error) *symbolize.JIT {
	return func(j *symbolize.JIT, err error) *symbolize.JIT {
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, j.Close()) })
		return j
	}
}

func askJIT(t testing.TB, j *symbolize.JIT, addr uint64, when symbolize.Time) string {
	res, err := j.Lookup(t.Context(), symbolize.Query{Addr: addr, Time: when})
	require.NoError(t, err)
	if len(res.Frames) == 0 {
		return string(res.Reason)
	} else if res.Flags == 0 {
		return res.Frames[0].Function
	}
	return fmt.Sprint(res.Frames[0].Function, " ", res.Flags, " ", res.Candidates)
}

func TestJitdumpResolver(t *testing.T) {
	path := saveJITFile(t, t.TempDir(), "dump", reusingDump(t, false))
	j := closedLater(t)(symbolize.OpenJitdump(path))
	assert.Equal(t, 42, j.PID())
	q := symbolize.Query{Addr: 0x2010, Time: 2500, Return: true, Buf: make([]symbolize.Frame, 1)}
	res, err := j.Lookup(t.Context(), q)
	require.NoError(t, err)
	assert.Equal(t, symbolize.Result{
		Frames: []symbolize.Frame{{Function: "first", Symbol: "first", File: "a.src", Line: 3, Start: 0x2000}}, Origin: symbolize.OriginJIT, Module: path,
	}, res)
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = j.Lookup(context.Background(), q) }))
	assert.Equal(t, "not-in-jit-map", askJIT(t, j, 0x1000, 2500))

	here, _ := j.CodeAt(0x1004, 1500)
	require.NotNil(t, here.Table)
	assert.Equal(t, unwind.AMD64, here.Table.Arch())
	moved, _ := j.CodeAt(0x2004, 2500)
	assert.Equal(t, unwind.Code{Start: 0x2000, End: 0x2010, Bias: 0x2000, JIT: true, Name: "first", Table: here.Table}, moved)
	assert.Same(t, here.Table, moved.Table)

	res, err = closedLater(t)(symbolize.OpenJitdump(path, symbolize.WithoutLines())).Lookup(t.Context(), q)
	require.NoError(t, err)
	assert.Zero(t, res.Frames[0].Line)
}

func TestJitdumpClocks(t *testing.T) {
	const untimed = "second ambiguous,clock-mismatch [first]"
	// A cycle takes half a nanosecond, and cycle 0 was at 100.
	halves := symbolize.Clock{TimeZero: 100, TimeMult: 8, TimeShift: 4}
	short := symbolize.Clock{TimeZero: 100, TimeMult: 8, TimeShift: 4, TimeCycles: 1 << 16, TimeMask: 1<<16 - 1}
	for name, c := range map[string]struct {
		counter bool
		clock   symbolize.Clock
		born    symbolize.Time
	}{
		"-k mono":                {false, symbolize.Clock{Monotonic: true}, 1000},
		"perf's own clock":       {false, halves, 0},
		"counter":                {true, halves, 600},
		"counter of 16 bits":     {true, short, 600 + 1<<15},
		"counter, no conversion": {true, symbolize.Clock{Monotonic: true}, 0},
	} {
		var warnings []error
		j := closedLater(t)(symbolize.OpenJitdump(saveJITFile(t, t.TempDir(), "dump", reusingDump(t, c.counter)),
			symbolize.WithClock(c.clock), symbolize.WithWarnings(func(err error) { warnings = append(warnings, err) })))
		assert.Equal(t, c.born == 0, j.ClockMismatch(), name)
		if c.born != 0 {
			assert.Equal(t, "first", askJIT(t, j, 0x1000, c.born), name)
			assert.Equal(t, "not-in-jit-map", askJIT(t, j, 0x1000, c.born-1), name)
			assert.Empty(t, warnings, name)
			continue
		}
		assert.Equal(t, untimed, askJIT(t, j, 0x1000, 1500), name)
		assert.Equal(t, "first", askJIT(t, j, 0x2000, 1), "%s: no other code was ever there", name)
		require.Len(t, warnings, 1, name)
		assert.ErrorContains(t, warnings[0], "-k mono")
		code, _ := j.CodeAt(0x1004, 1500)
		assert.Nil(t, code.Table, "the table may be another function's")
	}
}

func TestPerfMapFrames(t *testing.T) {
	j := closedLater(t)(symbolize.OpenPerfMap(saveJITFile(t, t.TempDir(), "perf-7.map",
		"1000 10 La/C;::run(C.java:3)->La/B;::get(B.java:12)\n2000 10 JS:^f /log in/a.js:1:2\n3000 10 Builtin:Add\n")))
	assert.Equal(t, 7, j.PID())
	for addr, want := range map[uint64][]symbolize.Frame{
		0x1008: {
			{Function: "La/B;::get(B.java:12)", Symbol: "La/B;::get(B.java:12)", File: "B.java", Line: 12, Inlined: true},
			{Function: "La/C;::run(C.java:3)", Symbol: "La/C;::run(C.java:3)", File: "C.java", Line: 3},
		},
		0x2008: {{Function: "JS:^f /log in/a.js:1:2", Symbol: "JS:^f /log in/a.js:1:2", Start: 0x2000, Tier: "baseline"}},
		0x3008: {{Function: "Builtin:Add", Symbol: "Builtin:Add", Start: 0x3000}},
	} {
		q := symbolize.Query{Addr: addr, Buf: make([]symbolize.Frame, 2)}
		res, err := j.Lookup(t.Context(), q)
		require.NoError(t, err)
		assert.Equal(t, want, res.Frames)
		assert.Equal(t, addr == 0x3008, res.Origin == symbolize.OriginBuiltin)
		assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = j.Lookup(context.Background(), q) }))
	}
}

// BenchmarkJITLookup shows with -cpu 1,2 how warm lookups scale.
func BenchmarkJITLookup(b *testing.B) {
	var dump, text bytes.Buffer
	w, err := perfmap.NewDumpWriter(&dump, perfmap.Header{})
	require.NoError(b, err)
	for n := range uint64(4096) {
		e := perfmap.Entry{Start: n * 256, Size: 256, Name: fmt.Sprintf("JS:*handle%d /srv/app/index.js:12:3", n)}
		_, err := w.Load(perfmap.Load{Time: perfmap.Time(n + 1), Addr: e.Start, Name: e.Name, Bytes: make([]byte, e.Size)})
		require.NoError(b, err)
		require.NoError(b, perfmap.NewWriter(&text).Write(e))
	}
	for name, content := range map[string]string{"jitdump": dump.String(), "perfmap": text.String()} {
		open := symbolize.OpenPerfMap
		if name == "jitdump" {
			open = symbolize.OpenJitdump
		}
		j := closedLater(b)(open(saveJITFile(b, b.TempDir(), name, content)))
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.RunParallel(func(pb *testing.PB) {
				q := symbolize.Query{Time: 5000, Buf: make([]symbolize.Frame, 4)}
				for ; pb.Next(); q.Addr = (q.Addr + 7919*256) % (4096 * 256) {
					_, _ = j.Lookup(context.Background(), q)
				}
			})
		})
	}
}

// A perf map has no times, so an address that was reused has several names.
func ExampleOpenPerfMap() {
	jit, err := symbolize.OpenPerfMap("testdata/jit/perf-42.map")
	if err != nil {
		log.Fatal(err)
	}
	defer jit.Close()
	res, err := jit.Lookup(context.Background(), symbolize.Query{Addr: 0x7f0000001010})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Frames[0].Function, res.Flags, res.Candidates)
	// Output: JS:*render app.js:9:1 ambiguous [JS:*parse app.js:2:1]
}
