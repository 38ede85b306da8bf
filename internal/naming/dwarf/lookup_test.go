package dwarf

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

// marks returns the chain at each MARK in the C++ program, as a build should give it.
func marks(build string) map[string][]string {
	// GCC gives no linkage name to what is private to a unit.
	volume, lambda, local := "geo::(anonymous namespace)::volume", "geo::outer(int)::{lambda}::operator()", "geo::outer(int)::Local::method"
	if strings.HasPrefix(build, "clang") {
		volume, lambda, local = volume+"(int)", "geo::outer(int)::$_0::operator()(int) const", local+"(int)"
	}
	want := map[string][]string{
		"leaf":   {"geo::Box::area() const shape.h:12", volume + " first.cc:18", lambda + " first.cc:35", "geo::outer(int) first.cc:37"},
		"plain":  {"geo::outer(int) first.cc:38"},
		"cold":   {"geo::outer(int) first.cc:31"},
		"local":  {local + " first.cc:25"},
		"across": {"geo::across(int) second.cc:7"},
		"second": {"geo::second(int) second.cc:12"},
	}
	if strings.HasSuffix(build, "-lto") {
		want["across"] = append(want["across"], "geo::outer(int) first.cc:39")
	}
	return want
}

func (f *fixture) check(t *testing.T, d *Data, want map[string][]string) {
	t.Helper()
	for mark, frames := range want {
		require.Contains(t, f.symbols, "mark_"+mark)
		assert.Equal(t, frames, chain(d, f.symbols["mark_"+mark]), mark)
	}
}

func TestEveryBuildGivesTheSourceChain(t *testing.T) {
	for _, name := range fixtureNames(t) {
		if name == "rust" || name == "ghc" || name == "clang-split" || strings.HasPrefix(name, "types") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			f := load(t, name)
			f.check(t, f.open(), marks(name))
			touch(f.open(), f.code())
			assert.Empty(t, f.warnings)

			f.set(".debug_aranges", nil)
			f.check(t, f.open(), marks(name))
			assert.Empty(t, f.warnings)
		})
	}
}

func TestPartialAranges(t *testing.T) {
	f := load(t, "gcc5")
	aranges := f.section(".debug_aranges")
	f.set(".debug_aranges", aranges[4+le.Uint32(aranges):])
	f.check(t, f.open(), marks("gcc5"))
}

func TestRust(t *testing.T) {
	f := load(t, "rust")
	f.check(t, f.open(), map[string][]string{"leaf": {"lib::geo::leaf lib.rs:6", "lib::_start lib.rs:12"}})
}

func TestGHCFunctionCoversItsBlocks(t *testing.T) {
	f := load(t, "ghc")
	d, bytes := f.open(), 0
	for _, addr := range f.code() {
		if slices.Equal(chain(d, addr), []string{"fib Fib.hs:5"}) {
			bytes++
		}
	}
	assert.Greater(t, bytes, 80, "the first block alone has 9 bytes")
}

func TestMissingSupplementCostsOnlyNames(t *testing.T) {
	f := load(t, "gcc-dwz")
	f.alt = nil
	got := chain(f.open(), f.symbols["mark_leaf"])
	require.Len(t, got, 4)
	assert.Equal(t, " shape.h:12", got[0])
	assert.Empty(t, f.warnings)
}

func TestDiscardedCodeNamesNothing(t *testing.T) {
	for _, name := range []string{"gcc2", "gcc4", "gcc5", "gcc-arm"} {
		f := load(t, name)
		d := f.open()
		for addr := range uint64(0x3000) {
			for _, frame := range chain(d, addr) {
				require.NotRegexp(t, `discarded|first.cc:[678]$`, frame, "%s at %#x", name, addr)
			}
		}
	}
}

func TestPathColumnStartAndSymbol(t *testing.T) {
	for _, name := range []string{"gcc4", "gcc5", "clang4", "clang5"} {
		f := load(t, name)
		var at Frame
		require.True(t, f.open().Lookup(f.symbols["mark_leaf"], &at))
		symbol, _ := at.Name()
		start, _ := at.Start()
		assert.Equal(t, []any{"/src/shape.h", 5, "_ZNK3geo3Box4areaEv", f.symbols["_ZN3geo5outerEi"]},
			[]any{at.File, at.Column, symbol, start}, name)
	}
}

func TestStartLines(t *testing.T) {
	for _, name := range []string{"gcc2", "gcc5", "gcc-lto", "gcc-dwz", "clang4", "clang5", "clang-lto"} {
		f := load(t, name)
		d := f.open()
		lambda := 34
		if strings.HasPrefix(name, "gcc") {
			lambda = 0 // GCC does not state it
		}
		// The header declares second on line 18.
		for mark, want := range map[string][]int{"leaf": {11, 17, lambda, 22}, "second": {11}} {
			var got []int
			for at := range visit(d, f.symbols["mark_"+mark]) {
				got = append(got, at.StartLine())
			}
			assert.Equal(t, want, got, "%s, %s", name, mark)
		}
	}
}

func TestKnownWaitsForEveryName(t *testing.T) {
	f := load(t, "gcc5")
	d, leaf := f.open(), f.symbols["mark_leaf"]
	assert.True(t, d.Known(1<<40, true), "outside the code")
	assert.False(t, d.Known(leaf, true))
	for at := range visit(d, leaf) {
		assert.False(t, d.Known(leaf, true))
		assert.Equal(t, !at.Inlined(), d.Known(leaf, false))
		at.Name()
	}
	assert.True(t, d.Known(leaf, true))
}

func TestAgreesWithLLVMAtEveryAddress(t *testing.T) {
	llvm := testenv.Tool(t, "llvm-symbolizer-22")
	// llvm-symbolizer is misled by what GNU ld leaves of discarded code, and does not
	// find the .dwo files from here.
	for _, name := range fixtureNames(t) {
		if strings.HasPrefix(name, "gcc") && name != "gcc-lto" || strings.Contains(name, "split4") || strings.Contains(name, "split5") {
			continue
		}
		f := load(t, name)
		args := []string{"--obj=testdata/bin/" + name, "--output-style=JSON"}
		for _, addr := range f.code() {
			args = append(args, fmt.Sprint(addr))
		}
		out, err := exec.Command(llvm, args...).Output()
		require.NoError(t, err)
		var answers []struct {
			Symbol []struct {
				FileName     string
				Line, Column int
			}
		}
		require.NoError(t, json.Unmarshal(out, &answers))
		d, compared := f.open(), 0
		for i, addr := range f.code() {
			var want, got []string
			for _, s := range answers[i].Symbol {
				want = append(want, fmt.Sprint(path.Clean(s.FileName), s.Line, s.Column))
			}
			for at := range visit(d, addr) {
				got = append(got, fmt.Sprint(path.Clean(at.File), at.Line, at.Column))
			}
			if answers[i].Symbol[0].Line != 0 {
				require.Equal(t, want, got, "%s at %#x", name, addr)
				compared++
			}
		}
		assert.Positive(t, compared, name)
	}
}

func TestAnswersDoNotDependOnOrderOrConcurrency(t *testing.T) {
	for _, name := range []string{"gcc-zlib", "gcc-dwz", "clang-sections"} {
		f := load(t, name)
		d, want := f.open(), map[uint64][]string{}
		for _, addr := range f.code() {
			want[addr] = chain(d, addr)
		}
		d = f.open()
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				addrs := f.code()
				for _, i := range rand.Perm(len(addrs)) {
					assert.Equal(t, want[addrs[i]], chain(d, addrs[i]))
				}
			})
		}
		wg.Wait()
	}
}

func TestWarmLookupAllocatesNothingAndReadsNoSection(t *testing.T) {
	f := load(t, "gcc5")
	d, addrs := f.open(), f.code()
	require.Greater(t, touch(d, addrs), len(addrs)/2)
	clear(f.main.Bytes)
	assert.Zero(t, testing.AllocsPerRun(5, func() { touch(d, addrs) }))
	f.check(t, d, marks("gcc5"))
}
