package elfsym_test

import (
	"debug/elf"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/elfsym"
)

func openFixture(t testing.TB, path string, opts ...elfsym.Option) *elfsym.File {
	t.Helper()
	f, err := elfsym.Open("testdata/"+path, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.Close()) })
	return f
}

func readFixture(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + path)
	require.NoError(t, err)
	return data
}

// addrOfSymbol asks debug/elf, so that no test relies on the code under test.
func addrOfSymbol(t testing.TB, path, name string) uint64 {
	t.Helper()
	f, err := elf.Open("testdata/" + path)
	require.NoError(t, err)
	defer func() { assert.NoError(t, f.Close()) }()
	symbols, err := f.Symbols()
	require.NoError(t, err)
	for _, s := range symbols {
		if s.Name == name {
			return s.Value
		}
	}
	require.FailNow(t, "no symbol "+name)
	return 0
}

// brief gives a result as "name", "name?" if its size was inferred, or
// "reason: region".
func brief(res elfsym.Result) string {
	if len(res.Frames) == 0 {
		return string(res.Reason) + ": " + res.Region
	}
	name := res.Frames[len(res.Frames)-1].Function
	if res.SizeInferred {
		name += "?"
	}
	return name
}

// A piece is what every byte from the end of the piece before it should give.
type piece struct {
	end  uint64
	want string
}

func checkPieces(t *testing.T, f *elfsym.File, base uint64, pieces []piece) {
	t.Helper()
	at := uint64(0)
	for _, p := range pieces {
		for ; at < p.end; at++ {
			require.Equal(t, p.want, brief(f.Lookup(base+at, nil)), "at +%d", at)
		}
	}
}

var shapes = []piece{
	{32, "first"},
	{64, "gap: between first and local_one"},
	{96, "local_one"},
	{128, "no_size?"},
	{160, "no_type?"},
	{176, "outer"},
	{184, "inner"},
	{192, "outer"},
	{224, "read"},
	{256, "table"},
	{288, "pick"},
	{320, "geo::area(int)"},
	{352, "Main.$wa"},
	{384, "Queue_push_info"},
	{400, "framed?"},
	{416, "gap: between framed and free_it"},
	{448, "free_it"},
	{480, "last?"},
	{512, "gap: throughout more"},
	{513, "unmapped: "},
}

func TestSymbolsOnEveryMachine(t *testing.T) {
	for _, machine := range []string{"x86_64", "i386", "aarch64", "aarch64_be", "powerpc", "riscv64"} {
		t.Run(machine, func(t *testing.T) {
			path := "symbols/" + machine + ".so"
			f, base := openFixture(t, path), addrOfSymbol(t, path, "first")
			checkPieces(t, f, base, shapes)
			for _, addr := range []uint64{0, base - 1, addrOfSymbol(t, path, "variable"), 1<<64 - 1} {
				assert.Equal(t, elfsym.ReasonUnmapped, f.Lookup(addr, nil).Reason, "%#x", addr)
			}
		})
	}
}

func TestStrippedFilesStretchNoSizedSymbol(t *testing.T) {
	for _, path := range []string{"stripped.so", "no-sections.so", "no-sections-sysv.so"} {
		t.Run(path, func(t *testing.T) {
			f := openFixture(t, "symbols/"+path, elfsym.WithDebugDirs())
			base := uint64(0)
			for ; brief(f.Lookup(base, nil)) != "first"; base++ {
				require.Less(t, base, uint64(0x1000))
			}
			checkPieces(t, f, base, []piece{
				{32, "first"}, {96, "stripped: between first and no_size"}, {160, "no_size?"}, {176, "outer"},
			})
			checkPieces(t, f, base+384, []piece{{16, "framed?"}, {32, "stripped: between framed and free_it"}, {64, "free_it"}})
		})
	}
}

func TestDebugFileByItself(t *testing.T) {
	checkPieces(t, openFixture(t, "symbols/only.debug"), addrOfSymbol(t, "symbols/only.debug", "first"), shapes[:14])
}

func TestThumb(t *testing.T) {
	f, base := openFixture(t, "symbols/thumb.so"), addrOfSymbol(t, "symbols/thumb.so", "first")-1
	checkPieces(t, f, base, []piece{{8, "first"}, {20, "no_size?"}, {24, "in_arm"}})
	assert.Equal(t, base+8, f.Lookup(base+10, nil).Frames[0].Start)
}

func TestGHCRuntimeSettlesDoubtfulNames(t *testing.T) {
	f, base := openFixture(t, "symbols/haskell.so"), addrOfSymbol(t, "symbols/haskell.so", "first")
	checkPieces(t, f, base, []piece{{16, "first?"}, {32, "Queue.push?"}, {48, "stg_newArray#?"}, {64, "getPageSize?"}})
	assert.Equal(t, "stg_newArrayzh", f.Lookup(base+32, nil).Frames[0].Symbol)
}

func TestBounds(t *testing.T) {
	f, base := openFixture(t, "symbols/x86_64.so"), addrOfSymbol(t, "symbols/x86_64.so", "first")
	for at, want := range map[uint64][2]uint64{5: {0, 32}, 190: {160, 192}, 180: {176, 184}, 100: {96, 128}, 390: {384, 400}} {
		start, end, ok := f.Bounds(base + at)
		assert.True(t, ok)
		assert.Equal(t, want, [2]uint64{start - base, end - base})
	}
	_, _, ok := f.Bounds(base + 40)
	assert.False(t, ok)
}

func TestAudit(t *testing.T) {
	type found struct {
		name       string
		start, end uint64
	}
	base := addrOfSymbol(t, "symbols/x86_64.so", "first")
	list := func(stretches []elfsym.Stretch) (out []found) {
		for _, s := range stretches {
			out = append(out, found{s.Symbol + s.Region, s.Start - base, s.End - base})
		}
		return out
	}
	a, err := openFixture(t, "symbols/x86_64.so").Audit()
	require.NoError(t, err)
	assert.False(t, a.Stripped)
	assert.EqualValues(t, 512, a.CodeSize)
	assert.Equal(t, []found{{"no_size", 96, 128}, {"no_type", 128, 160}, {"framed", 384, 400}, {"last", 448, 480}}, list(a.Sizeless))
	assert.Equal(t, []found{{"no_type", 128, 160}}, list(a.Untyped))
	assert.Equal(t, []found{
		{"between first and local_one", 32, 64}, {"between framed and free_it", 400, 416}, {"throughout more", 480, 512},
	}, list(a.Unnamed))
	assert.Contains(t, list(a.NoUnwind), found{"first", 0, 32})
	assert.NotContains(t, list(a.NoUnwind), found{"framed", 384, 400})
}

func TestAuditOfCompiledCodeFindsNothing(t *testing.T) {
	a, err := openFixture(t, "debugfile/id.so").Audit()
	require.NoError(t, err)
	assert.Equal(t, &elfsym.Audit{CodeSize: a.CodeSize}, a)

	a, err = openFixture(t, "plt/amd64-lld.so").Audit()
	require.NoError(t, err)
	assert.Empty(t, a.Unnamed, "padding and the PLT's header are no findings")
}
