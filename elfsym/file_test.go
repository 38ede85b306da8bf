package elfsym_test

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/elfsym"
	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

// sectionHeaderIn returns the header of a section within a 64-bit little-endian file.
func sectionHeaderIn(t *testing.T, data []byte, name string) []byte {
	t.Helper()
	f, err := elf.NewFile(bytes.NewReader(data))
	require.NoError(t, err)
	i := slices.Index(f.Sections, f.Section(name))
	require.Positive(t, i)
	return data[binary.LittleEndian.Uint64(data[40:]):][64*i:][:64]
}

// withSection returns a copy of such a file in which a section has other contents.
func withSection(t *testing.T, data []byte, name string, contents []byte) []byte {
	t.Helper()
	out := slices.Concat(data, contents)
	header := sectionHeaderIn(t, out, name)
	binary.LittleEndian.PutUint64(header[24:], uint64(len(data)))
	binary.LittleEndian.PutUint64(header[32:], uint64(len(contents)))
	return out
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	for path, want := range map[string]string{
		"testdata/symbols/object.o":                            "an object file",
		"testdata/symbols/make.sh":                             "ELF",
		"testdata/symbols":                                     "folder",
		placeFile(t, filepath.Join(t.TempDir(), "empty"), nil): "empty",
	} {
		_, err := elfsym.Open(path)
		assert.ErrorContains(t, err, path)
		assert.ErrorContains(t, err, want)
	}
	_, err := elfsym.Open("testdata/absent")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestOpenGzipped(t *testing.T) {
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	_, err := z.Write(readFixture(t, "symbols/x86_64.so"))
	require.NoError(t, err)
	require.NoError(t, z.Close())
	f, err := elfsym.Open(placeFile(t, filepath.Join(t.TempDir(), "lib"), packed.Bytes()))
	require.NoError(t, err)
	checkPieces(t, f, addrOfSymbol(t, "symbols/x86_64.so", "first"), shapes)
	assert.NoError(t, f.Close())
}

func TestDamagedSymbolTableKeepsTheDynamicOne(t *testing.T) {
	sound, base := readFixture(t, "symbols/x86_64.so"), addrOfSymbol(t, "symbols/x86_64.so", "first")
	badLink := bytes.Clone(sound)
	sectionHeaderIn(t, badLink, ".symtab")[40] = 200
	for want, data := range map[string][]byte{
		"lib.so: .symtab: section 200":    badLink,
		"lie outside the string table":    withSection(t, sound, ".strtab", []byte{0}),
		"lib.so: section headers, offset": sound[:len(sound)-1],
	} {
		var warnings []string
		f, err := elfsym.New("lib.so", data, collectWarnings(&warnings))
		require.NoError(t, err)
		assert.Equal(t, "first", brief(f.Lookup(base, nil)))
		res := f.Lookup(base+64, nil)
		assert.Equal(t, elfsym.ReasonBadFile, res.Reason)
		assert.ErrorContains(t, res.Err, want)
		assert.Len(t, warnings, 1)
	}
}

func TestFileTruncatedWhileOpen(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems refuse the truncation, or keep the pages")
	}
	path := placeFile(t, filepath.Join(t.TempDir(), "lib.so"), readFixture(t, "symbols/x86_64.so"))
	var warnings []string
	f, err := elfsym.Open(path, collectWarnings(&warnings))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, 0))
	for range 2 {
		res := f.Lookup(addrOfSymbol(t, "symbols/x86_64.so", "first"), nil)
		assert.Equal(t, elfsym.ReasonBadFile, res.Reason)
		assert.ErrorContains(t, res.Err, "truncated")
	}
	assert.Len(t, warnings, 1)
	assert.NoError(t, f.Close())
}

func TestCloseDuringLookups(t *testing.T) {
	base := addrOfSymbol(t, "symbols/x86_64.so", "first")
	for range 50 {
		f := openFixture(t, "symbols/x86_64.so")
		kept := f.Lookup(base+288, nil)
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				for _, p := range shapes {
					if res := f.Lookup(base+p.end-1, nil); res.Err != nil {
						assert.ErrorIs(t, res.Err, fs.ErrClosed)
					} else {
						assert.Equal(t, p.want, brief(res))
					}
				}
			})
		}
		runtime.Gosched()
		require.NoError(t, f.Close())
		wg.Wait()
		assert.Equal(t, "_ZN3geo4areaEi", kept.Frames[0].Symbol)
		assert.ErrorIs(t, f.Lookup(base+288, nil).Err, fs.ErrClosed)
		_, err := f.Audit()
		assert.ErrorIs(t, err, fs.ErrClosed)
	}
}

func TestWarmLookupsAllocateNothing(t *testing.T) {
	f, base := openFixture(t, "symbols/x86_64.so"), addrOfSymbol(t, "symbols/x86_64.so", "first")
	cold, buf := f.Size(), make([]elfsym.Frame, 1)
	assert.Zero(t, testenv.PooledAllocs(10, func() {
		for _, p := range shapes {
			f.Lookup(base+p.end-1, buf)
			f.Bounds(base + p.end - 1)
		}
	}))
	assert.Greater(t, f.Size(), cold)
}

func symbolFixtures(t testing.TB) (paths []string) {
	for _, dir := range []string{"symbols", "plt", "debugfile"} {
		entries, err := os.ReadDir("testdata/" + dir)
		require.NoError(t, err)
		for _, e := range entries {
			if strings.HasSuffix(e.Name(), ".so") || strings.HasSuffix(e.Name(), ".debug") {
				paths = append(paths, dir+"/"+e.Name())
			}
		}
	}
	return paths
}

// A file cut short may lose names, but a sure one must be of the function that
// the whole file has there.
func TestEveryCutOfEveryFixture(t *testing.T) {
	for _, path := range symbolFixtures(t) {
		data := readFixture(t, path)
		whole, err := elfsym.New(path, data)
		require.NoError(t, err)
		step := 1
		if strings.HasPrefix(path, "plt/") {
			step = 7
		}
		for n := 0; n < len(data); n += step {
			f, err := elfsym.New(path, data[:n:n])
			if err != nil {
				require.ErrorContains(t, err, path)
				continue
			}
			for addr := uint64(0x200); addr < 0x800; addr += 24 {
				res := f.Lookup(addr, nil)
				start, _, _ := whole.Bounds(addr)
				named := len(res.Frames) > 0
				if !named && res.Reason == "" || named && !res.SizeInferred && res.Frames[0].Start != start {
					require.Failf(t, "wrong answer", "%s cut at %d, %#x: %+v", path, n, addr, res)
				}
			}
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, path := range symbolFixtures(f) {
		f.Add(readFixture(f, path))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elfsym.New("fuzzed", data)
		if err != nil {
			return
		}
		for addr := uint64(0x100); addr < 0x900; addr += 8 {
			if res := file.Lookup(addr, nil); (len(res.Frames) == 0) == (res.Reason == "") {
				t.Fatalf("%#x: %+v", addr, res)
			}
			if start, end, ok := file.Bounds(addr); ok && (addr < start || addr >= end) {
				t.Fatalf("%#x is not in [%#x, %#x)", addr, start, end)
			}
		}
		_, err = file.Audit()
		require.NoError(t, err)
		require.NoError(t, file.Close())
	})
}
