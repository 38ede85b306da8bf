package jit

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/jitmap"
	"github.com/symreplay/symreplay/internal/model"
)

const (
	second = model.Time(time.Second)
	// heap is at an address that the kernel might have chosen at random.
	heap = uint64(0x7f12_3400_0000)
	pid  = 1 << 25 // above any real one
)

func save(t testing.TB, dir, name, content string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// dumpOf has a function of each name at addr in turn, a second apart. The header's time is the first's.
func dumpOf(t testing.TB, addr uint64, first model.Time, names ...string) string {
	var b bytes.Buffer
	w, err := jitmap.NewDumpWriter(&b, jitmap.Header{PID: pid, Machine: 62})
	require.NoError(t, err)
	for i, name := range names {
		_, err := w.Load(jitmap.Load{Time: first + model.Time(i)*second, Addr: addr, Name: name, Bytes: bytes.Repeat([]byte{0x90}, 16)})
		require.NoError(t, err)
	}
	for i := range 8 {
		b.Bytes()[24+i] = byte(first >> (8 * i))
	}
	return b.String()
}

func quiet(c Config) *Config {
	c.Warn = func(error) {}
	return &c
}

func ask(t testing.TB, r model.Resolver, addr uint64, when model.Time) string {
	res, err := r.Lookup(t.Context(), model.Query{Addr: addr, Time: when})
	require.NoError(t, err)
	if len(res.Frames) == 0 {
		return string(res.Reason)
	}
	return strings.TrimSpace(res.Frames[0].Function + " " + res.Flags.String())
}

func given(t *testing.T, c Config) *Given {
	g, err := OpenGiven(quiet(c))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, g.Close()) })
	return g
}

func TestGivenSnapshots(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"perf-1.900.map": "1 1 a", "perf-1.1000.map": "1 1 b", "notes": "x"} {
		save(t, dir, name, text)
	}
	g := given(t, Config{PerfMaps: []SnapshotFile{{Path: dir}, {save(t, t.TempDir(), "perf-1.map", "1 1 z"), 800}}})
	for when, want := range map[model.Time]string{800: "z", 910: "a ambiguous", 0: "b", 1001: "b name-inferred", model.UnknownTime: "b name-inferred,ambiguous"} {
		assert.Equal(t, want, ask(t, g, 1, when), "at %d", when)
	}
	after := save(t, dir, "after", "1 1 last")
	assert.Equal(t, "last ambiguous", ask(t, given(t, Config{PerfMaps: []SnapshotFile{{Path: dir + "/perf-1.1000.map"}, {Path: after}}}), 1, 5))

	_, err := OpenGiven(quiet(Config{PerfMaps: []SnapshotFile{{after, 0}, {after, 5}}}))
	assert.ErrorContains(t, err, "give every snapshot a time, or none")
	save(t, dir, "perf-2.5.map", "1 1 c")
	_, err = OpenGiven(quiet(Config{PerfMaps: []SnapshotFile{{Path: dir}}}))
	assert.ErrorContains(t, err, "processes 1 and 2")
	_, err = OpenPerfMap(dir, quiet(Config{}))
	assert.ErrorContains(t, err, "several processes")
	_, err = OpenPerfMap(t.TempDir(), quiet(Config{}))
	assert.ErrorContains(t, err, "no snapshot")
}

func TestARecordedPathStaysBelowTheRoot(t *testing.T) {
	outside := t.TempDir()
	save(t, outside, "perf-1.map", "1000 10 outside\n")
	save(t, outside, "root/any name", dumpOf(t, heap, second, "inside"))
	open := belowRoot(filepath.Join(outside, "root"))
	j, err := readFile("/any name", open, nil, quiet(Config{}))
	require.NoError(t, err)
	defer j.Close()
	assert.Equal(t, "inside", ask(t, j, heap, 0))
	_, err = readFile("/../perf-1.map", open, nil, quiet(Config{}))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestUnwindingGetsTheCodeThatNamingDoes(t *testing.T) {
	dir, whole := t.TempDir(), dumpOf(t, heap, 10*second, "first", "second", "third")
	perfMap := []SnapshotFile{{Path: save(t, dir, "map", fmt.Sprintf("%x 10 second\n%x 10 stub\n", heap, heap+16))}}
	for name, c := range map[string]struct {
		dump     string
		addr     uint64
		when     model.Time
		want     string
		hasTable bool
	}{
		"the dump comes first":         {whole, heap, 10 * second, "first", true},
		"it knows that none was there": {whole, heap, 9 * second, "not-in-jit-map", false},
		"it never has the code":        {whole, heap + 16, 9 * second, "stub", false},
		"no time":                      {whole, heap, model.UnknownTime, "third ambiguous,clock-mismatch", false},
		"the map confirms a cut one":   {whole[:len(whole)-9], heap, 13 * second, "second", true},
		"the map corrects a cut one":   {whole[:len(whole)-90], heap, 13 * second, "second", false},
	} {
		g := given(t, Config{PerfMaps: perfMap, Jitdumps: []string{save(t, dir, name, c.dump)}})
		assert.Equal(t, c.want, ask(t, g, c.addr, c.when), name)
		code, ok, err := g.CodeAt(t.Context(), c.addr, c.when, nil)
		require.NoError(t, err)
		assert.Equal(t, c.want != "not-in-jit-map", ok, name)
		assert.True(t, strings.HasPrefix(c.want, code.Name), name)
		assert.Equal(t, c.hasTable, code.Table != nil, name)
	}
	code, _, _ := given(t, Config{Jitdumps: []string{save(t, dir, "cut", whole[:len(whole)-9])}}).CodeAt(t.Context(), heap, 13*second, nil)
	assert.Nil(t, code.Table, "other code may have taken its place")
}

func TestACallersResolverIsDoubtedWithoutATime(t *testing.T) {
	list := Sources{}.With(model.ResolverFunc(func(_ context.Context, q model.Query) (model.Result, error) {
		return model.Result{Frames: []model.Frame{{Function: fmt.Sprint("at", q.Time)}}}, nil
	}))
	assert.Equal(t, "at5", ask(t, list, heap, 5))
	assert.Equal(t, "at0 clock-mismatch", ask(t, list, heap, model.UnknownTime))
	assert.Equal(t, "at3", ask(t, list.Inherited(3), heap, model.UnknownTime))
}

func TestAKeptAnswerEndsWithItsCode(t *testing.T) {
	path := save(t, t.TempDir(), "dump", dumpOf(t, heap, second, "first", "second", "last"))
	want := map[model.Time]string{
		second - 1: "not-in-jit-map", second: "first", 2*second - 1: "first", 2 * second: "second", 3 * second: "last", 0: "last",
		model.UnknownTime: "last ambiguous,clock-mismatch",
	}
	for askedFirst := range want {
		g := given(t, Config{Jitdumps: []string{path}})
		ask(t, g, heap, askedFirst)
		for when, name := range want {
			assert.Equal(t, name, ask(t, g, heap, when), "at %d, after %d", when, askedFirst)
		}
	}
	j, err := OpenJitdump(path, quiet(Config{}))
	require.NoError(t, err)
	defer j.Close()
	assert.Equal(t, "first", ask(t, j, heap, second))
	j.Forget(3 * second)
	assert.Equal(t, "not-in-jit-map", ask(t, j, heap, second))
}

func TestAWarmLookupAllocatesNothing(t *testing.T) {
	dir := t.TempDir()
	perfMap := []SnapshotFile{{Path: save(t, dir, "map", fmt.Sprintf("%x 20 JS:*f /a.js:1:1\n", heap))}}
	for _, c := range []Config{{PerfMaps: perfMap}, {PerfMaps: perfMap, Jitdumps: []string{save(t, dir, "dump", dumpOf(t, heap, 1, "f"))}}} {
		g, buf := given(t, c), make([]model.Frame, 1)
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			for _, addr := range [...]uint64{heap, heap + 16} {
				_, _ = g.Lookup(context.Background(), model.Query{Addr: addr, Time: 5, Buf: buf})
				_, _, _ = g.CodeAt(context.Background(), addr, 5, buf)
			}
		}))
	}
}

func TestAMapWithReuseConfirmsACutDumpsLastCode(t *testing.T) {
	dir, whole := t.TempDir(), dumpOf(t, heap, 10*second, "a", "b", "lost")
	cut := []string{save(t, dir, "dump", whole[:len(whole)-9])}
	for lines, want := range map[string]string{"a b": "b", "a b c": "c ambiguous", "a b c b": "b ambiguous"} {
		var text strings.Builder
		for name := range strings.FieldsSeq(lines) {
			fmt.Fprintf(&text, "%x 10 %s\n", heap, name)
		}
		g := given(t, Config{Jitdumps: cut, PerfMaps: []SnapshotFile{{Path: save(t, dir, "map", text.String())}}})
		assert.Equal(t, want, ask(t, g, heap, 20*second), lines)
	}
}
