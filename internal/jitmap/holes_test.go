package jitmap

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// churn is a jitdump of a runtime that keeps replacing code, with the truth about it.
type churn struct {
	data []byte
	// loads has the offset of each load's first record. The one of index n has time 10*(n+1).
	loads []int
	// names has, for each load, the name in each slot once it is made.
	names [][]string
}

const churnSlots = 64

func slotAddr(slot int) uint64 { return 0x10000 + uint64(slot)*0x100 }

func newChurn(t *testing.T, r *rand.Rand, loads int, moves bool) *churn {
	var b bytes.Buffer
	w, err := NewDumpWriter(&b, Header{PID: 42})
	require.NoError(t, err)
	c, names, placed := new(churn), make([]string, churnSlots), make([]*Placed, churnSlots)
	for n := range loads {
		c.loads = append(c.loads, b.Len())
		now, slot := Time(10*(n+1)), r.IntN(churnSlots)
		names[slot] = fmt.Sprint("function_", n)
		placed[slot], err = w.Load(Load{
			Time: now, Addr: slotAddr(slot), Name: names[slot], Bytes: bytes.Repeat([]byte{0x90}, 16+r.IntN(200)),
			Lines: []Line{{Line: uint32(n + 1), File: "a.src"}},
		})
		require.NoError(t, err)
		if from, to := r.IntN(churnSlots), r.IntN(churnSlots); moves && placed[from] != nil && from != to && r.IntN(4) == 0 {
			require.NoError(t, w.Move(now+1, placed[from], slotAddr(to)))
			names[to], placed[to], names[from], placed[from] = names[from], placed[from], "", nil
		}
		c.names = append(c.names, slices.Clone(names))
	}
	c.data = b.Bytes()
	return c
}

func TestALostStretchLeavesNoWrongNameSure(t *testing.T) {
	const loads = 400
	for name, lose := range map[string]func(r *rand.Rand, data []byte, from, to int) []byte{
		"whole records": func(_ *rand.Rand, data []byte, from, to int) []byte { return slices.Delete(data, from, to) },
		"bytes cut out": func(r *rand.Rand, data []byte, from, to int) []byte {
			return slices.Delete(data, from-r.IntN(100), to+r.IntN(100))
		},
		"bytes zeroed": func(r *rand.Rand, data []byte, from, to int) []byte {
			clear(data[from-r.IntN(100) : to+r.IntN(100)])
			return data
		},
	} {
		r := rand.New(rand.NewPCG(21, 1))
		asked, sure := 0, 0
		for round := range 60 {
			c := newChurn(t, r, loads, round%2 == 1)
			first := 2 + r.IntN(loads-30)
			data := lose(r, c.data, c.loads[first], c.loads[first+1+r.IntN(20)])
			warned := false
			d := Dump{Warn: func(error) { warned = true }}
			require.NoError(t, readFromMemory(&d, data))
			d.noteEnd(d.decoder.offset < int64(len(data)), false)
			assert.True(t, warned, "%s, round %d", name, round)
			for n := 0; n < loads; n += 3 {
				for slot, truth := range c.names[n] {
					if truth == "" {
						continue
					}
					asked++
					match, ok := d.Lookup(slotAddr(slot)+8, Time(10*(n+1)+5))
					if !ok || match.Unknown || match.Incomplete || match.Inferred || match.Ambiguous {
						continue
					}
					sure++
					if line := match.Code.LineAt(8).Line; match.Name != truth || line != 0 && fmt.Sprint("function_", line-1) != truth {
						t.Fatalf("%s, round %d: %s, line %d, is sure after load %d; it was %s", name, round, match.Name, line, n, truth)
					}
				}
			}
		}
		t.Logf("%s: %.1f%% of %d names stay sure", name, 100*float64(sure)/float64(asked), asked)
		assert.Greater(t, sure, asked*3/4, name)
	}
}

func TestALookupIsTheSameThroughoutItsSureSpan(t *testing.T) {
	const loads = 200
	r, inSpans := rand.New(rand.NewPCG(26, 1)), 0
	for round := range 24 {
		c := newChurn(t, r, loads, round%2 == 1)
		data, first := c.data, 2+r.IntN(loads-30)
		switch round % 3 {
		case 1:
			data = slices.Delete(data, c.loads[first], c.loads[first+1+r.IntN(20)])
		case 2:
			data = data[:c.loads[first]+5]
		}
		var d Dump
		require.NoError(t, readFromMemory(&d, data))
		d.noteEnd(d.decoder.offset < int64(len(data)), false)
		d.delay.Store(uint64(round / 12 * 25))
		for slot := range churnSlots {
			addr, asked := slotAddr(slot)+8, Time(r.IntN(10*loads))
			from, until := d.SureDuring(addr, asked)
			want, _ := d.Lookup(addr, from)
			for at := from; at < min(until, 11*loads); at++ {
				got, ok := d.Lookup(addr, at)
				require.True(t, ok && !got.Ambiguous && !got.Incomplete && got.Code == want.Code && got.Entry == want.Entry,
					"round %d, slot %d at %d in [%d, %d): %+v", round, slot, at, from, until, got)
				inSpans++
			}
		}
	}
	assert.Greater(t, inSpans, 100_000)
}

func TestIndexesThatShowNoLoss(t *testing.T) {
	for name, indexes := range map[string][]uint64{
		"in order":              {1, 2, 3, 4, 5, 6},
		"threads out of order":  {1, 2, 3, 5, 4, 6, 7, 8, 9},
		"a stretch comes twice": {1, 2, 3, 4, 2, 3, 5, 6},
		"addresses":             {0x1000, 0x2000, 0x3000, 0x4000},
		"none":                  {0, 0, 0, 0},
	} {
		b := newBuilder(le, 0)
		for n, index := range indexes {
			b.load(uint64(n+1), uint64(n+1)<<12, index, "f")
		}
		match, _ := cleanDump(t, b.Bytes()).Lookup(0x1000, 0)
		assert.False(t, match.Incomplete, name)
	}
}

func TestAHoleDoubtsNoCodeThatIsNeverFreed(t *testing.T) {
	b := newBuilder(le, 0)
	for _, n := range []uint64{1, 2, 3, 4, 9, 10} {
		b.load(n, n<<12, n, fmt.Sprintf("py::f%d:a.py", n))
	}
	var d Dump
	warnings, err := readDump(t, &d, b.Bytes())
	require.NoError(t, err)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "loads are missing, 4 in all")
	kept, _ := d.Lookup(0x1000, 20)
	lost, _ := d.Lookup(0x5000, 20)
	assert.Equal(t, []bool{false, true}, []bool{kept.Incomplete, lost.Incomplete})
}

func TestACodeSizeThatItsRecordContradicts(t *testing.T) {
	for _, size := range []uint64{0x10040, 0x20} {
		b := newBuilder(le, 0).load(1, 0x2000, 1, "neighbour").
			record(recordLoad, 2, []uint64{0, 0x1000, 0x1000, size, 2}, "damaged", bytes.Repeat([]byte{0x90}, 0x40)).load(3, 0x9000, 3, "last")
		var d Dump
		warnings, err := readDump(t, &d, b.Bytes())
		require.NoError(t, err)
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], fmt.Sprintf("it claims %d bytes of code, and holds 64", size))
		assert.Equal(t, []string{"neighbour", "damaged~"}, []string{describe(d.Lookup(0x2004, 9)), describe(d.Lookup(0x103f, 9))})
	}
}

func TestAFollowedDumpLagsWhileItsWriterBuffers(t *testing.T) {
	for name, c := range map[string]struct {
		padding uint32
		lags    bool
	}{"V8": {v8Padding, true}, "unbuffered": {0, false}} {
		path, running := filepath.Join(t.TempDir(), "jit-42.dump"), true
		require.NoError(t, os.WriteFile(path, newBuilder(le, c.padding).load(10, 0x1000, 1, "f").load(20, 0x2000, 2, "g").Bytes(), 0o600))
		var d Dump
		f := d.Follow(path, FollowOptions{Running: func() bool { return running }})
		incomplete := func(at Time) bool {
			_, err := f.Poll()
			require.NoError(t, err)
			match, _ := d.Lookup(0x1000, at)
			return match.Incomplete
		}
		assert.Equal(t, []bool{false, c.lags, c.lags}, []bool{incomplete(20), incomplete(21), incomplete(0)}, name)
		running = false
		assert.False(t, incomplete(21), name)

		require.NoError(t, os.WriteFile(path, newBuilder(le, c.padding).load(30, 0x1000, 1, "a later process's").Bytes(), 0o600))
		assert.False(t, incomplete(0), name)
		assert.Equal(t, "f", describe(d.Lookup(0x1000, 0)), name)
		require.NoError(t, f.Close())
	}
}

func TestLookupBetween(t *testing.T) {
	d := cleanDump(t, newBuilder(le, 0).load(10, 0x1000, 1, "a").load(20, 0x1000, 2, "b").load(30, 0x1000, 3, "b").Bytes())
	for span, want := range map[[2]Time]string{{0, 0}: "b?a", {1, 9}: "", {1, 19}: "a", {19, 20}: "b?a", {20, 0}: "b"} {
		assert.Equal(t, want, describe(d.LookupBetween(0x1000, span[0], span[1])), span)
	}
	match, _ := d.LookupBetween(0x1000, 20, 0)
	assert.Nil(t, match.Code, "the lines may be either's")
}

func TestReadGrown(t *testing.T) {
	const first, second, third = "1000 10 a\n", "1000 10 b\n", "1000 10 c\n"
	read := func(marks ...Growth) *Map {
		m, text := new(Map), first+second+third
		require.NoError(t, m.ReadGrown("map", io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), marks))
		return m
	}
	m := read(Growth{100, 10}, Growth{200, 15}, Growth{210, 20}, Growth{300, 20})
	for when, want := range map[Time]string{50: "a", 200: "a", 208: "b?a", 210: "b", 300: "b", 301: "b?c"} {
		assert.Equal(t, want, describe(m.Lookup(0x1000, when)), "at %d", when)
	}
	assert.Equal(t, "c?b,a", describe(read(Growth{100, 20}, Growth{200, 10}).Lookup(0x1000, 150)), "it was rewritten")
}

func FuzzReadGrown(f *testing.F) {
	f.Add("1000 10 a\n1000 10 b\n", int64(10), int64(15))
	f.Fuzz(func(t *testing.T, text string, first, second int64) {
		var m Map
		if m.ReadGrown("map", io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), []Growth{{10, first}, {20, second}}) != nil {
			return
		}
		for _, when := range []Time{0, 5, 15, 25} {
			if match, ok := m.LookupBetween(0x1000, 0, when); ok {
				require.Less(t, 0x1000-match.Start, match.Size)
				m.IsNewest(match.Entry, 0x1000, when)
			}
		}
	})
}

func TestAMapThatIsRewrittenAfterItsWriterEndedIsALaterProcesss(t *testing.T) {
	for rest, want := range map[string]string{"1000 10 own\n1000 10 own last\n": "own last", "1000 20 a later process's\n": "own"} {
		path, running := filepath.Join(t.TempDir(), "perf-42.map"), true
		var m Map
		f := m.Follow(path, FollowOptions{Running: func() bool { return running }})
		for _, text := range []string{"1000 10 own\n", rest} {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			_, err := f.Poll()
			require.NoError(t, err)
			running = false
		}
		assert.Equal(t, want, describe(m.Lookup(0x1000, 0)))
		require.NoError(t, f.Close())
	}
}
