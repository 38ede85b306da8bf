package elfsym_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/elfsym"
	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

// dwarfBuilds holds one C++ program as many compilers build it.
const dwarfBuilds = "../../internal/naming/dwarf/testdata/bin/"

// withoutMarks returns a build whose marks, which are labels inside functions,
// cannot be taken for symbols; and the address of the one in the deepest call.
func withoutMarks(t *testing.T, build string) (data []byte, leaf uint64) {
	data = readFixture(t, dwarfBuilds+build)
	return bytes.ReplaceAll(data, []byte("mark_"), []byte("\x00ark_")), addrOfSymbol(t, dwarfBuilds+build, "mark_leaf")
}

func openBytes(t *testing.T, data []byte, opts ...elfsym.Option) *elfsym.File {
	f, err := elfsym.New("prog", data, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.Close()) })
	return f
}

func TestInlinedFrames(t *testing.T) {
	data, leaf := withoutMarks(t, "gcc-zlib")
	want := []elfsym.Frame{
		{Function: "geo::Box::area() const", Symbol: "_ZNK3geo3Box4areaEv", File: "/src/shape.h", Line: 12, Column: 5, StartLine: 11, Inlined: true},
		{Function: "geo::(anonymous namespace)::volume", Symbol: "volume", File: "/src/first.cc", Line: 18, Column: 21, StartLine: 17, Inlined: true},
		{Function: "geo::outer(int)::{lambda}::operator()", Symbol: "operator()", File: "/src/first.cc", Line: 35, Column: 18, Inlined: true},
		{
			Function: "geo::outer(int)", Symbol: "_ZN3geo5outerEi", File: "/src/first.cc", Line: 37, Column: 15, StartLine: 22,
			Start: addrOfSymbol(t, dwarfBuilds+"gcc-zlib", "_ZN3geo5outerEi"),
		},
	}
	f, buf := openBytes(t, data), make([]elfsym.Frame, 4)
	got := f.Lookup(leaf, nil).Frames
	assert.Zero(t, testenv.PooledAllocs(10, func() { f.Lookup(leaf, buf) }))
	require.NoError(t, f.Close())
	clear(data)
	assert.Equal(t, want, got, "frames outlive the file")

	// DWARF alone gives the same.
	data, _ = withoutMarks(t, "gcc-zlib")
	binary.LittleEndian.PutUint32(sectionHeaderIn(t, data, ".symtab")[4:], 0)
	assert.Equal(t, want, openBytes(t, data).Lookup(leaf, nil).Frames)
}

func TestSplitDWARFIsFoundBesideTheProgram(t *testing.T) {
	data, leaf := withoutMarks(t, "gcc-split4")
	for from, to := range map[string]string{"gcc-split4-first.dwo": "gcc-split4-first.dwo", "gcc-split4.dwp": "prog.dwp"} {
		dir := t.TempDir()
		placeFile(t, dir+"/"+to, readFixture(t, dwarfBuilds+from))
		f, err := elfsym.Open(placeFile(t, dir+"/prog", data))
		require.NoError(t, err)
		assert.Len(t, f.Lookup(leaf, nil).Frames, 4, from)
		assert.NoError(t, f.Close())
	}

	// Without it the line is that of an inlined function, which nothing names.
	var warnings []string
	got := openBytes(t, data, collectWarnings(&warnings)).Lookup(leaf, nil).Frames
	require.Len(t, got, 1)
	assert.Equal(t, []any{"geo::outer(int)", "", 0}, []any{got[0].Function, got[0].File, got[0].Line})
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "/src/bin/gcc-split4-first.dwo")
}

func TestCallsWithoutANameCountAsTheirCaller(t *testing.T) {
	data, leaf := withoutMarks(t, "gcc-dwz")
	got := openBytes(t, data).Lookup(leaf, nil).Frames
	require.Len(t, got, 1, "every name is in the missing second file")
	assert.Equal(t, []any{"geo::outer(int)", 37}, []any{got[0].Function, got[0].Line})

	data, err := os.ReadFile("testdata/" + dwarfBuilds + "gcc-dwz.alt")
	require.NoError(t, err)
	dir := t.TempDir()
	placeFile(t, dir+"/gcc-dwz.alt", data)
	f, err := elfsym.Open(placeFile(t, dir+"/prog", readFixture(t, dwarfBuilds+"gcc-dwz")))
	require.NoError(t, err)
	defer func() { assert.NoError(t, f.Close()) }()
	assert.Len(t, f.Lookup(leaf, nil).Frames, 4)
}

func TestDamagedDWARFLeavesTheSymbol(t *testing.T) {
	data, leaf := withoutMarks(t, "gcc5")
	data = withSection(t, data, ".debug_abbrev", []byte{0})
	var warnings []string
	for _, opts := range [][]elfsym.Option{{elfsym.WithoutLines()}, nil} {
		assert.Empty(t, warnings, "names alone read no DWARF")
		f := openBytes(t, data, append(opts, collectWarnings(&warnings))...)
		for addr := leaf; addr < leaf+8; addr++ {
			got := f.Lookup(addr, nil).Frames
			require.Len(t, got, 1)
			assert.Equal(t, []any{"geo::outer(int)", 0}, []any{got[0].Function, got[0].Line})
		}
	}
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "prog: DWARF unit at 0x0")
}
