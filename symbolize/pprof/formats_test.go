package pprof

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/symbolize"
)

// readStacks gives each sample's count, and then its names with their flags, or its reasons.
func readStacks(t *testing.T, data []byte, opts ...symbolize.Option) (stacks []string) {
	format, whole, err := symbolize.DetectFormat("x", bytes.NewReader(data))
	require.NoError(t, err)
	require.Equal(t, symbolize.FormatPprof, format)
	r, err := NewReader("x", whole, opts...)
	require.NoError(t, err)
	defer func() { assert.NoError(t, r.Close()) }()
	for {
		s, err := r.Next(t.Context())
		if err == io.EOF {
			return stacks
		}
		require.NoError(t, err)
		words := []string{fmt.Sprint(s.Count)}
		for _, at := range s.Stack {
			word := string(at.Reason)
			if len(at.Frames) > 0 {
				word = at.Frames[len(at.Frames)-1].Function
			}
			words = append(words, strings.TrimSuffix(word+"?"+at.Flags.String(), "?"))
		}
		stacks = append(stacks, strings.Join(words, " "))
	}
}

const libMapping = "00021000-00022000 r-xp 00001000 08:01 12 /lib.so\n"

func gperftools(order binary.AppendByteOrder, size int) (data []byte) {
	for _, word := range []uint64{0, 3, 0, 10000, 0, 9, 2, 0x21000, 0x21019, 0, 1, 0} {
		if size == 4 {
			data = order.AppendUint32(data, uint32(word))
		} else {
			data = order.AppendUint64(data, word)
		}
	}
	return append(data, libMapping...)
}

func TestOlderFormats(t *testing.T) {
	const heap = "heap profile: 9: 90 [9: 90] @ heapprofile\n9: 90 [9: 90] @ 0x21001 0x21019\n\nMAPPED_LIBRARIES:\n" + libMapping
	for i, data := range [][]byte{
		gperftools(binary.LittleEndian, 8), gperftools(binary.LittleEndian, 4), gperftools(binary.BigEndian, 8), gperftools(binary.BigEndian, 4),
		[]byte(heap), []byte("\ufeff" + strings.ReplaceAll(heap, "\n", "\r\n")), []byte(strings.ReplaceAll(heap, "\n", "\r")),
	} {
		var named bytes.Buffer
		require.NoError(t, Symbolize(t.Context(), &named, "x", bytes.NewReader(data), inTestdata), i)
		for _, stacks := range [][]string{readStacks(t, data, inTestdata), readStacks(t, named.Bytes())} {
			// The caller that all samples share is kept. No build ID vouches for the file.
			assert.Equal(t, "9 leaf outer", strings.ReplaceAll(strings.Join(stacks, ";"), "?unverified", ""), i)
		}
	}
}

func TestGperftoolsProfileCutAtEveryLength(t *testing.T) {
	data := gperftools(binary.LittleEndian, 8)
	for n := 16; n <= len(data)-len(libMapping); n++ {
		r, err := NewReader("x", bytes.NewReader(data[:n]))
		if err == nil {
			assert.Contains(t, strings.Join(r.Summary().Notes, ""), "cut short", n)
			require.NoError(t, r.Close())
		} else {
			assert.ErrorContains(t, err, "x: the pprof profile is damaged or cut short", n)
		}
	}
}

func FuzzLegacy(f *testing.F) {
	f.Add(gperftools(binary.LittleEndian, 4))
	f.Add([]byte("heap profile: 1: 2 [1: 2] @ heap_v2/512\n1: 2 [1: 2] @ 0x1\nMAPPED_LIBRARIES:\n" + libMapping))
	f.Add([]byte("--- contention:\ncycles/second=1\n1 2 @ 0x1\n"))
	f.Add([]byte("--- threadz 1 ---\n--- Thread 1 (name: a/1) stack: ---\n0x1\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := fromLegacy(data); err != nil {
			require.NotEmpty(t, err.Error())
		}
	})
}

func TestProfilesOfTheFirstReleaseKeepTheirMarks(t *testing.T) {
	for file, want := range map[string]string{"released": "1 no-file work <anonymous> app.js:12 not-in-jit-map", "released-flagged": "3 second?ambiguous"} {
		data, err := os.ReadFile("testdata/" + file + ".pb.gz")
		require.NoError(t, err)
		assert.Equal(t, []string{want}, readStacks(t, data))
	}
}

func TestDoubtsAboutFilesAndCallersReadBack(t *testing.T) {
	var p Profile
	for _, flags := range []symbolize.Flags{0, symbolize.FlagCallerInferred} {
		s := symbolize.Sample{Stack: []symbolize.Location{jitted(1, written("f")), jitted(2, written("g")), {Addr: 3}}}
		s.Stack[0].Flags, s.Stack[1].Flags, s.Stack[2].Flags = symbolize.FlagUnverified, flags, flags
		p.Add(&s)
	}
	var out bytes.Buffer
	require.NoError(t, p.Write(&out))
	assert.Equal(t, []string{"1 f?unverified g unmapped", "1 f?unverified g?caller-inferred unmapped?caller-inferred"}, readStacks(t, out.Bytes()))
	parsed, err := profile.Parse(&out)
	require.NoError(t, err)
	assert.Equal(t, []string{"f [unverified]:0", "g:0", "[unmapped]:0"}, linesOf(parsed.Location), "g stays one function")
}

func TestStartLinesAreWrittenAndRead(t *testing.T) {
	named := symbolized(t, unsymbolized(t), inTestdata)
	r, err := NewReader("x", encoded(t, named))
	require.NoError(t, err)
	defer func() { assert.NoError(t, r.Close()) }()
	var again Profile
	require.NoError(t, again.AddAll(t.Context(), r))
	for _, functions := range [][]*profile.Function{named.Function, again.functions.list} {
		starts := map[string]int64{}
		for _, fn := range functions {
			starts[fn.Name] = fn.StartLine
		}
		assert.Equal(t, map[string]int64{"inlined": 1, "leaf": 5, "outer": 9, "kept": 3, "[no-file in absent.so]": 0}, starts)
	}
}

func TestKernelOfAMergedProfile(t *testing.T) {
	const text, module = 0xffffffff81000000, 0xffffffffc0000000
	kallsyms := filepath.Join(t.TempDir(), "kallsyms")
	require.NoError(t, os.WriteFile(kallsyms, []byte("ffffffff81000000 T _text\nffffffff81000100 T schedule\nffffffff81000200 T _etext\n"+
		"ffffffffc0000000 t work\t[snd_pcm]\nffffffffc0000100 t last\t[snd_pcm]\n"), 0o600))
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}, Sample: []*profile.Sample{{Value: []int64{1}}}}
	add := func(file string, start, offset, at uint64) {
		id := uint64(len(p.Mapping) + 1)
		p.Mapping = append(p.Mapping, &profile.Mapping{ID: id, File: file, Start: start, Limit: start + 0x200, Offset: offset})
		p.Location = append(p.Location, &profile.Location{ID: id, Mapping: p.Mapping[id-1], Address: start + at})
	}
	add("[kernel.kallsyms]_text", text+0x400000, text+0x400000, 0x100)
	add("[kernel.kallsyms]", text+0x800000, text+0x800000, 0x100)
	add("/lib/modules/snd-pcm.ko.zst", module, 0, 8)
	add("[snd_pcm]", module+0x7000, 0, 8)
	add("[vsyscall]", 0xffffffffff600000, 0, 0)
	p.Sample[0].Location = p.Location
	assert.Equal(t, []string{"1 schedule schedule work work?name-inferred no-file"}, readStacks(t, encoded(t, p).Bytes(), symbolize.WithKallsyms(kallsyms)))
}
