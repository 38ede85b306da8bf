package pprof

import (
	"bytes"
	"compress/gzip"
	"context"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/symbolize"
)

// In lib.so, leaf starts with the inlined function, and outer calls it at +4.
const (
	base        = 0x7f00_0000_1000
	inInlined   = base
	inOuterCall = base + 0x18
)

var inTestdata = symbolize.WithRoot("testdata")

func libBuildID(t testing.TB) string {
	f, err := elf.Open("testdata/lib.so")
	require.NoError(t, err)
	note, err := f.Section(".note.gnu.build-id").Data()
	require.NoError(t, err)
	require.NoError(t, f.Close())
	return hex.EncodeToString(note[16:])
}

// unsymbolized has one sample, of locations in lib.so, in a missing file, and
// with a name already.
func unsymbolized(t testing.TB) *profile.Profile {
	lib := &profile.Mapping{ID: 4, Start: base, Limit: base + 0x1000, Offset: 0x1000, File: "/lib.so", BuildID: libBuildID(t)}
	absent := &profile.Mapping{ID: 9, Start: 0x5000, Limit: 0x6000, File: "/lib/absent.so"}
	named := &profile.Function{ID: 2, Name: "kept", SystemName: "kept", Filename: "kept.go", StartLine: 3}
	locations := []*profile.Location{
		{ID: 7, Mapping: lib, Address: inInlined},
		{ID: 3, Mapping: lib, Address: inOuterCall},
		{ID: 5, Mapping: absent, Address: 0x5010},
		{ID: 1, Mapping: lib, Address: inInlined + 2, Line: []profile.Line{{Function: named, Line: 8}}},
	}
	return &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}},
		Sample: []*profile.Sample{{
			Location: locations, Value: []int64{3, 30},
			Label: map[string][]string{"route": {"/a", "/b"}}, NumLabel: map[string][]int64{"bytes": {8}}, NumUnit: map[string][]string{"bytes": {"B"}},
		}},
		Mapping: []*profile.Mapping{lib, absent}, Location: locations, Function: []*profile.Function{named},
		Comments: []string{"a comment"}, DocURL: "https://example.com", DropFrames: "x", KeepFrames: "y", DefaultSampleType: "cpu",
		TimeNanos: 5, DurationNanos: 6, Period: 10, PeriodType: &profile.ValueType{Type: "cpu", Unit: "nanoseconds"},
	}
}

func encoded(t testing.TB, p *profile.Profile) *bytes.Buffer {
	var b bytes.Buffer
	require.NoError(t, p.Write(&b))
	return &b
}

func symbolized(t *testing.T, p *profile.Profile, opts ...symbolize.Option) *profile.Profile {
	var out bytes.Buffer
	require.NoError(t, Symbolize(t.Context(), &out, "x", encoded(t, p), opts...))
	got, err := profile.Parse(&out)
	require.NoError(t, err)
	return got
}

func linesOf(locations []*profile.Location) (lines []string) {
	for _, l := range locations {
		for _, line := range l.Line {
			lines = append(lines, fmt.Sprintf("%s:%d", line.Function.Name, line.Line))
		}
	}
	return lines
}

func TestSymbolizeNamesAndKeepsAllElse(t *testing.T) {
	var warnings []error
	p := unsymbolized(t)
	got := symbolized(t, p, inTestdata, symbolize.WithWarnings(func(err error) { warnings = append(warnings, err) }))
	assert.Equal(t, []string{"inlined:2", "leaf:6", "outer:10", "[no-file in absent.so]:0", "kept:8"}, linesOf(got.Location))
	assert.True(t, got.Mapping[0].HasFunctions && got.Mapping[0].HasLineNumbers && got.Mapping[0].HasInlineFrames)
	require.Len(t, warnings, 1)
	assert.ErrorContains(t, warnings[0], "x: locations left unnamed in /lib/absent.so: 1 (no-file)")

	for _, l := range got.Location[:3] {
		l.Line = nil
	}
	for _, m := range got.Mapping {
		m.HasFunctions, m.HasFilenames, m.HasLineNumbers, m.HasInlineFrames = false, false, false, false
	}
	got.Function = got.Function[:1]
	assert.Equal(t, encoded(t, p).Bytes(), encoded(t, got).Bytes())
}

func TestSymbolizeKeepsUnknownFields(t *testing.T) {
	const unknown = "\xa2\x06\x05later" // field 100
	var in, out bytes.Buffer
	require.NoError(t, unsymbolized(t).WriteUncompressed(&in))
	in.WriteString(unknown)
	require.NoError(t, Symbolize(t.Context(), &out, "x", &in, inTestdata))
	z, err := gzip.NewReader(&out)
	require.NoError(t, err)
	plain, err := io.ReadAll(z)
	require.NoError(t, err)
	assert.Contains(t, string(plain), unknown)
}

func TestSymbolizeTriesMissesAgain(t *testing.T) {
	first := symbolized(t, unsymbolized(t), symbolize.WithRoot(t.TempDir()))
	assert.Equal(t, []string{"[no-file in lib.so]:0"}, linesOf(first.Location[:1]))
	assert.Equal(t, []string{"inlined:2", "leaf:6"}, linesOf(symbolized(t, first, inTestdata).Location[:1]))
}

func TestAFileKnownToBeWrongIsNotTriedAgain(t *testing.T) {
	p := unsymbolized(t)
	p.Mapping[0].BuildID = ""
	p.Function[0].Name = "[wrong-build in lib.so]"
	assert.Equal(t, []string{"[wrong-build in lib.so]:8"}, linesOf(symbolized(t, p, inTestdata).Location[3:]))
}

func TestMappings(t *testing.T) {
	dir := t.TempDir()
	perfMap, kallsyms := filepath.Join(dir, "perf-7.map"), filepath.Join(dir, "kallsyms")
	require.NoError(t, os.WriteFile(perfMap, []byte("1000 20 jitted\n"), 0o600))
	require.NoError(t, os.WriteFile(kallsyms, []byte("ffffffff81000000 T schedule\nffffffff81000100 T next\n"), 0o600))
	for want, c := range map[string]struct {
		m    profile.Mapping
		addr uint64
	}{
		"outer [unverified]:10":      {profile.Mapping{File: "/lib.so"}, 0x21018},
		"outer:11":                   {profile.Mapping{File: "/lib.so", BuildID: libBuildID(t), Limit: math.MaxUint64}, 0x2102b},
		"[no-file in absent]:0":      {profile.Mapping{File: "/absent"}, 0x21018},
		"[unmapped in lib.so]:0":     {profile.Mapping{File: "/lib.so"}, 0x1028},
		"[wrong-build in lib.so]:0":  {profile.Mapping{File: "/lib.so", BuildID: "abcdef", Start: base, Limit: base + 0x1000, Offset: 0x1000}, base},
		"[wrong-build in lib.so]:0 ": {profile.Mapping{File: "/lib.so", BuildID: "abcdef"}, 0x21018},
		"jitted:0":                   {profile.Mapping{File: "//anon", Start: 0x1000, Limit: 0x2000}, 0x1008},
		"schedule [unverified]:0":    {profile.Mapping{File: "[kernel.kallsyms]_text", Start: 1 << 63, Limit: math.MaxUint64}, 0xffffffff81000008},
	} {
		c.m.ID = 1
		p := &profile.Profile{
			SampleType: []*profile.ValueType{{Type: "samples"}}, Mapping: []*profile.Mapping{&c.m},
			Location: []*profile.Location{{ID: 1, Mapping: &c.m, Address: c.addr}},
		}
		got := symbolized(t, p, inTestdata, symbolize.WithPerfMap(perfMap, 0), symbolize.WithKallsyms(kallsyms))
		assert.Equal(t, []string{strings.TrimSpace(want)}, linesOf(got.Location))
	}
}

func TestCounts(t *testing.T) {
	types := func(names ...string) (list []*profile.ValueType) {
		for _, name := range names {
			name, unit, _ := strings.Cut(name, "/")
			list = append(list, &profile.ValueType{Type: name, Unit: unit})
		}
		return list
	}
	for _, c := range []struct {
		types  []*profile.ValueType
		values []int64
		want   string
	}{
		{types("samples/count", "cpu/nanoseconds"), []int64{3, 30}, "3 cpu 30"},
		{types("cpu/nanoseconds"), []int64{30}, "3 cpu 30"},
		{types("alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes"), []int64{9, 90, 2, 20}, "2 inuse_space 20"},
		{types("goroutine/count"), []int64{4}, "4 goroutine 4"},
		{types("samples/count"), []int64{-4}, ""},
	} {
		p := unsymbolized(t)
		p.SampleType, p.Sample[0].Value, p.DefaultSampleType = c.types, c.values, ""
		r, err := NewReader("x", encoded(t, p), inTestdata)
		require.NoError(t, err)
		if s, err := r.Next(t.Context()); c.want == "" {
			assert.Equal(t, io.EOF, err)
			assert.EqualValues(t, 1, r.Summary().Skipped)
		} else if assert.NoError(t, err) {
			assert.Equal(t, c.want, fmt.Sprint(s.Count, " ", s.Event, " ", s.Period))
			assert.Equal(t, "inlined", s.Stack[0].Frames[0].Function)
		}
		require.NoError(t, r.Close())
	}
}

func TestBadProfiles(t *testing.T) {
	var plain bytes.Buffer
	require.NoError(t, unsymbolized(t).WriteUncompressed(&plain))
	for _, whole := range [][]byte{plain.Bytes(), encoded(t, unsymbolized(t)).Bytes()} {
		for n := range whole {
			var out bytes.Buffer
			// A cut between the fields that follow the strings cannot be told.
			if err := Symbolize(t.Context(), &out, "x.pb", bytes.NewReader(whole[:n]), inTestdata); err != nil {
				assert.ErrorContains(t, err, "x.pb: ")
				assert.Zero(t, out.Len())
			} else {
				assert.Contains(t, string(whole[:n]), "/lib/absent.so")
			}
		}
	}
	_, err := NewReader("x", strings.NewReader("\x7fELF"))
	assert.EqualError(t, err, "x: not a pprof profile: it seems to be an ELF file")
	_, err = NewReader("x", bytes.NewReader(bytes.Repeat([]byte{0x12, 0}, maxEntries+1)))
	assert.ErrorContains(t, err, "exceeds the limit on samples")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, Symbolize(ctx, io.Discard, "x", &plain, inTestdata), context.Canceled)
}

// Symbolize checks samples and bare locations itself, and Reader through pprof's package.
func TestBothReadersRefuseDamage(t *testing.T) {
	for name, damage := range map[string]func(*profile.Profile){
		"an unknown location": func(p *profile.Profile) { p.Location = p.Location[1:] },
		"an ID used twice":    func(p *profile.Profile) { p.Location[0].ID = p.Location[1].ID },
		"a missing value":     func(p *profile.Profile) { p.Sample[0].Value = []int64{1} },
		"an unknown function": func(p *profile.Profile) { p.Function = nil },
	} {
		p := unsymbolized(t)
		damage(p)
		_, err := NewReader("x", encoded(t, p))
		assert.Error(t, err, name)
		assert.Error(t, Symbolize(t.Context(), io.Discard, "x", encoded(t, p), inTestdata), name)
	}
}

func FuzzReader(f *testing.F) {
	var plain bytes.Buffer
	require.NoError(f, unsymbolized(f).WriteUncompressed(&plain))
	f.Add(plain.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		var written, named bytes.Buffer
		r, err := NewReader("x", bytes.NewReader(data), inTestdata)
		if symbolizeErr := Symbolize(t.Context(), &named, "x", bytes.NewReader(data), inTestdata); err != nil || symbolizeErr != nil {
			return
		}
		var p Profile
		require.NoError(t, p.AddAll(t.Context(), r))
		require.NoError(t, r.Close())
		require.NoError(t, p.WriteFolded(io.Discard))
		require.NoError(t, p.Write(&written))
		for _, out := range []*bytes.Buffer{&written, &named} {
			_, err = profile.Parse(out)
			require.NoError(t, err)
		}
	})
}
