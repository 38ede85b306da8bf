package naming_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/naming"
)

// leaf is mark_leaf, the deepest inlined call, in the builds that are used here.
const leaf = 0x22c

func readBuild(t *testing.T, name string) []byte {
	data, err := os.ReadFile("dwarf/testdata/bin/" + name)
	require.NoError(t, err)
	return data
}

// loadUnder names a program that it puts in the folder root.
func loadUnder(t *testing.T, root string, program []byte) *naming.File {
	require.NoError(t, os.WriteFile(filepath.Join(root, "prog"), program, 0o600))
	loader := locate.Loader{Source: locate.Dir(root), Warn: func(error) {}}
	found, err := loader.Load(t.Context(), locate.Request{Kind: locate.KindBinary, Path: "/prog"})
	require.NoError(t, err)
	f, err := naming.New(found.Binary, naming.Config{Warn: loader.Warn})
	require.NoError(t, err)
	t.Cleanup(f.Close)
	return f
}

func TestSkeletonPathsStayInsideTheRoot(t *testing.T) {
	const dwo = "gcc-split5-first.dwo"
	program := bytes.ReplaceAll(readBuild(t, "gcc-split5"), []byte("bin/"+dwo), []byte("..//"+dwo))
	for folder, frames := range map[string]int{"..": 1, ".": 4} {
		root := filepath.Join(t.TempDir(), "root")
		require.NoError(t, os.Mkdir(root, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, folder, dwo), readBuild(t, dwo), 0o600))
		assert.Len(t, naming.Borrow(loadUnder(t, root, program), leaf).Frames, frames, folder)
	}
}

func TestKnownMeansThatNothingIsDecoded(t *testing.T) {
	f := loadUnder(t, t.TempDir(), readBuild(t, "gcc5"))
	assert.False(t, f.Known(leaf))
	for addr := uint64(leaf); addr < leaf+100; addr++ {
		known, size := f.Known(addr), f.Size()
		naming.Borrow(f, addr)
		assert.True(t, !known || size == f.Size(), "%#x", addr)
		assert.True(t, f.Known(addr), "%#x", addr)
	}
}

func TestAFunctionsStartStandsForItsAddresses(t *testing.T) {
	// The test's own program is Go without DWARF, so its wrappers are left out.
	self, err := os.Executable()
	require.NoError(t, err)
	for _, path := range []string{self, "dwarf/testdata/bin/gcc-split5", "../../elfsym/testdata/symbols/x86_64.so", "../../elfsym/testdata/folded/clang-lld.so"} {
		program, err := os.ReadFile(path)
		require.NoError(t, err)
		if path == self && !bytes.HasPrefix(program, []byte("\x7fELF")) {
			continue
		}
		f, checked := loadUnder(t, t.TempDir(), program), 0
		outer := func(addr uint64) naming.Result {
			var res naming.Result
			f.Lookup(addr, &res)
			last := res.Frames[len(res.Frames)-1]
			res.Frames = []naming.Frame{{Function: last.Function, Symbol: last.Symbol, Start: last.Start}}
			return res
		}
		text := f.Binary.Main.Section(".text")
		for addr := text.Addr; addr < text.Addr+text.Size; addr += 1 + text.Size>>16 {
			if start, ok := f.FunctionStart(addr); ok {
				require.Equal(t, outer(addr), outer(start), "%s at %#x", path, addr)
				checked++
			}
		}
		assert.NotZero(t, checked, path)
	}
}
