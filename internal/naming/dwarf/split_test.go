package dwarf

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

var packaged = []string{"gcc-split4", "clang-split4", "clang-split5", "types-gcc-split4", "types-clang-split5"}

// loadPackaged is load with the .dwp file in place of the .dwo files.
func loadPackaged(t testing.TB, name string) *fixture {
	f := load(t, name)
	f.split = map[string]*elffile.File{"package": parse(t, name+".dwp")}
	return f
}

func TestPackageAnswersAsItsFilesDo(t *testing.T) {
	for _, name := range packaged {
		f := loadPackaged(t, name)
		got, want := f.open(), load(t, name).open()
		require.Greater(t, len(chain(want, f.symbols["mark_leaf"])), 1, name)
		for _, addr := range f.code() {
			require.Equal(t, chain(want, addr), chain(got, addr), "%s at %#x", name, addr)
		}
		assert.Empty(t, f.warnings, name)
	}
}

func TestMissingSplitUnitGivesNoLine(t *testing.T) {
	for _, name := range []string{"gcc-split4", "gcc-split5", "clang-split5"} {
		f := load(t, name)
		first := name + "-first.dwo"
		for cause, instead := range map[string]*elffile.File{"is missing": nil, "another build": f.split[name+"-second.dwo"]} {
			f.split[first] = instead
			f.check(t, f.open(), map[string][]string{"leaf": nil, "plain": nil, "second": marks(name)["second"]})
			require.Len(t, f.warnings, 1)
			assert.Contains(t, f.warnings[0], first)
			assert.Contains(t, f.warnings[0], cause)
		}
	}
}

func TestSkeletonWithInlinedCallsServesAlone(t *testing.T) {
	f := load(t, "clang-split")
	f.check(t, f.open(), map[string][]string{"leaf": {
		"area shape.h:12", "volume first.cc:18", "operator() first.cc:35", "outer first.cc:37",
	}})
	assert.Empty(t, f.warnings)
}

func TestTypeUnitsKeepTheirScopes(t *testing.T) {
	for _, name := range []string{"types-gcc4", "types-gcc5", "types-gcc-split4", "types-gcc-split5", "types-clang-split5"} {
		f := load(t, name)
		got := chain(f.open(), f.symbols["mark_leaf"])
		require.Len(t, got, 2, name)
		assert.Regexp(t, `^(int )?geo::plane::Grid::Row::each<.* types.cc:11$`, got[0], name)
		assert.Empty(t, f.warnings, name)
	}
}

// A cut section of a package may cost frames and names, but no line changes, and
// any loss is reported.
func TestEveryPackageSectionCut(t *testing.T) {
	for _, name := range packaged {
		f := loadPackaged(t, name)
		leaf := f.symbols["mark_leaf"]
		want := chain(f.open(), leaf)
		sections := f.split["package"].Sections
		for i := range sections {
			s := &sections[i]
			size := s.Size
			for s.Size = 0; s.Size < size; s.Size += 1 + size/60 {
				checkPart(t, f, s.Name, want, chain(f.open(), leaf))
			}
			s.Size = size
		}
	}
}

func FuzzSplit(f *testing.F) {
	var fixtures []*fixture
	for i, name := range packaged {
		fixtures = append(fixtures, load(f, name))
		f.Add(uint8(i), parse(f, name+".dwp").Bytes)
		for _, dwo := range fixtures[i].split {
			f.Add(uint8(i), dwo.Bytes)
		}
	}
	f.Fuzz(func(t *testing.T, build uint8, data []byte) {
		x := *fixtures[int(build)%len(fixtures)]
		split, err := elffile.Parse("fuzzed", slices.Clip(data))
		if err != nil {
			return
		}
		x.split = map[string]*elffile.File{"package": split}
		d := x.open()
		defer d.Close()
		touch(d, x.code())
		d.Defines("f", x.symbols["mark_leaf"], 1)
		d.Contested(x.symbols["mark_leaf"])
		require.Less(t, d.Size(), int64(64<<20))
	})
}
