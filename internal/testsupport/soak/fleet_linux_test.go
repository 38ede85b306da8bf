package soak

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/backendtest"
	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

// function is a symbol as debug/elf reads it, which is the truth for the tests.
type function struct {
	name         string
	offset, size uint64
}

func functionsOf(t testing.TB, binary []byte) []function {
	f, err := elf.NewFile(bytes.NewReader(binary))
	require.NoError(t, err)
	symbols, err := f.Symbols()
	require.NoError(t, err)
	var functions []function
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 && int(s.Section) < len(f.Sections) {
			text := f.Sections[s.Section]
			functions = append(functions, function{s.Name, s.Value - text.Addr + text.Offset, s.Size})
		}
	}
	require.NotEmpty(t, functions)
	return functions
}

// largeBinary returns build 0 of a library of at least size bytes, most of them
// DWARF with nested inlined calls. One unit is linked many times over.
func largeBinary(t testing.TB, size int) []byte {
	var source strings.Builder
	source.WriteString("static volatile int sink;\n")
	for i := range 100 {
		fmt.Fprintf(&source, `
static inline __attribute__((always_inline)) int leaf%[1]d_BUILD0000(int x) { sink = x + %[1]d; return sink; }
static inline __attribute__((always_inline)) int loop%[1]d_BUILD0000(int n) {
	int sum = 0;
	while (n--)
		sum += leaf%[1]d_BUILD0000(n);
	return sum;
}
static __attribute__((used)) int outer%[1]d_BUILD0000(int n) {
	return loop%[1]d_BUILD0000(n) * loop%[1]d_BUILD0000(sink);
}`, i)
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "unit.c"), []byte(source.String()), 0o644))
	gcc := func(output string, args ...string) []byte {
		cmd := exec.Command(testenv.Tool(t, "gcc"), append(args, "-o", output)...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		data, err := os.ReadFile(filepath.Join(dir, output))
		require.NoError(t, err)
		return data
	}
	gcc("unit.o", "-O1", "-g", "-fPIC", "-c", "unit.c")
	link := func(units int) []byte {
		return gcc("lib.so", append(slices.Repeat([]string{"unit.o"}, units), "-shared", "-nostdlib", "-Wl,--build-id=0x"+backendtest.Build(0).ID())...)
	}
	perUnit := (len(link(11)) - len(link(1))) / 10
	return link(size/perUnit + 2)
}

// writeFleet saves that many builds of a binary, and returns the folder.
func writeFleet(t testing.TB, binary []byte, builds int) string {
	root := t.TempDir()
	for b := range backendtest.Build(builds) {
		dir := filepath.Join(root, b.ID())
		require.NoError(t, os.Mkdir(dir, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "executable"), b.Stamp(binary), 0o644))
	}
	return root
}

// status returns one of the kernel's figures for this process, in bytes.
func status(t testing.TB, field string) (n int64) {
	text, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(text), field+":")
	_, err = fmt.Sscan(rest, &n)
	require.NoError(t, err)
	return n << 10
}
