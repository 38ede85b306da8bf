//go:build linux

package bench

import (
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

// BenchmarkLookup races the lookup verb against Rust's addr2line and llvm-symbolizer,
// from a cold start, with lines, inlined frames and demangling.
func BenchmarkLookup(b *testing.B) {
	command, gimli, llvm := symreplayCommand(b), testenv.Tool(b, "gimli-lookup"), testenv.Tool(b, "llvm-symbolizer-22")
	for _, input := range []struct {
		name string
		path func(*testing.B) string
	}{
		{"libc", libcDebugFile},
		{"go-compiler", goCompiler},
		{"librbd", func(b *testing.B) string { return largestFileOf(b, "librbd1-dbg") }},
	} {
		b.Run(input.name, func(b *testing.B) {
			path := input.path(b)
			addrs := addressesInFunctions(b, path, 100_000)
			for _, n := range []int{1000, len(addrs)} {
				b.Run(fmt.Sprint(n), func(b *testing.B) {
					raceCommands(b, strings.Join(addrs[:n], ""), []string{command, "lookup", "--elf", path},
						[]string{gimli, path}, []string{llvm, "--obj=" + path, "--inlines", "--demangle", "--output-style=GNU", "-a"})
				})
			}
			b.Run("short-names", func(b *testing.B) {
				raceCommands(b, strings.Join(addrs, ""), []string{command, "lookup", "--short-names", "--elf", path}, []string{command, "lookup", "--elf", path})
			})
		})
	}
}

// BenchmarkIndex races an index of librbd against LLVM's GSYM, which is not demangled.
func BenchmarkIndex(b *testing.B) {
	command, gsymutil, path := symreplayCommand(b), testenv.Tool(b, "llvm-gsymutil-22"), largestFileOf(b, "librbd1-dbg")
	index, gsym := filepath.Join(b.TempDir(), "index"), filepath.Join(b.TempDir(), "gsym")
	b.Run("making", func(b *testing.B) { // for the others too
		raceCommands(b, "", []string{command, "index", "-o", index, path}, []string{gsymutil, "--convert", path, "-o", gsym, "--quiet"})
	})
	addrs := addressesInFunctions(b, path, 100_000)
	for _, n := range []int{1, 1000, len(addrs)} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			lines := strings.Join(addrs[:n], "")
			raceFed(b, []string{lines, strings.ReplaceAll(lines, "\n", " "+gsym+"\n")},
				[]string{command, "lookup", "--binary", index}, []string{gsymutil, "--addresses-from-stdin"})
		})
	}
}

func libcDebugFile(b *testing.B) string {
	notes, err := exec.Command(testenv.Tool(b, "readelf"), "-n", "/lib/x86_64-linux-gnu/libc.so.6").Output()
	_, id, found := strings.Cut(string(notes), "Build ID: ")
	testenv.Need(b, err == nil && found, "Debian's libc for x86-64")
	id = strings.Fields(id)[0]
	path := "/usr/lib/debug/.build-id/" + id[:2] + "/" + id[2:] + ".debug"
	_, err = os.Stat(path)
	testenv.Need(b, err == nil, "libc6-dbg")
	return path
}

// goCompiler builds one with DWARF, which the installed one lacks.
func goCompiler(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "compile")
	out, err := exec.Command(testenv.Tool(b, "go"), "build", "-o", path, "cmd/compile").CombinedOutput()
	require.NoError(b, err, "%s", out)
	return path
}

func largestFileOf(b *testing.B, debianPackage string) (largest string) {
	list, err := exec.Command("dpkg", "-L", debianPackage).Output()
	testenv.Need(b, err == nil, debianPackage)
	var most int64
	for path := range strings.FieldsSeq(string(list)) {
		if info, err := os.Stat(path); err == nil && info.Size() > most {
			largest, most = path, info.Size()
		}
	}
	return largest
}

// addressesInFunctions returns n lines, spread evenly over the bytes of functions.
func addressesInFunctions(b *testing.B, path string, n int) []string {
	f, err := elf.Open(path)
	require.NoError(b, err)
	defer f.Close()
	symbols, err := f.Symbols()
	require.NoError(b, err)
	var ends, upTo []uint64 // each function's end, and the bytes of all up to there
	total, seen := uint64(0), map[uint64]bool{}
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF && s.Size > 0 && !seen[s.Value] {
			total, seen[s.Value] = total+s.Size, true
			ends, upTo = append(ends, s.Value+s.Size), append(upTo, total)
		}
	}
	lines, random := make([]string, n), rand.New(rand.NewPCG(1, 1))
	for i := range lines {
		at := random.Uint64N(total)
		j, _ := slices.BinarySearch(upTo, at+1)
		lines[i] = fmt.Sprintf("%#x\n", ends[j]-(upTo[j]-at))
	}
	return lines
}
