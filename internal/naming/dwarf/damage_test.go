package dwarf

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

func TestDamageCostsOnlyItsUnit(t *testing.T) {
	for name, c := range map[string]struct {
		section string
		at      int
		with    string
		cause   string
	}{
		"length too long":  {".debug_info", 0, "\xff\xff\xff\x7f", "cut short"},
		"length too short": {".debug_info", 0, "\x40\x00\x00\x00", ".debug_info, offset"},
		"version":          {".debug_info", 4, "\x09", "version 9"},
		"address size":     {".debug_info", 7, "\x03", "addresses of 3 bytes"},
		"abbreviations":    {".debug_info", 8, "\xff\xff\xff", ".debug_abbrev"},
		"root entry":       {".debug_info", 12, "\x7f", "unknown abbreviation 127"},
		"line version":     {".debug_line", 4, "\x09", ".debug_line, offset 0x6: version 9"},
		"line range":       {".debug_line", 16, "\x00", "line_range"},
	} {
		// GCC's build has .debug_aranges, and clang's has none.
		for _, build := range []string{"gcc5", "clang5"} {
			t.Run(name+"/"+build, func(t *testing.T) {
				f := load(t, build)
				copy(f.section(c.section)[c.at:], c.with)
				d := f.open()
				touch(d, f.code())
				want := marks(build)
				f.check(t, d, map[string][]string{"second": want["second"], "across": want["across"]})
				assert.NotEqual(t, want["leaf"], chain(d, f.symbols["mark_leaf"]))

				require.NotEmpty(t, f.warnings)
				assert.Contains(t, f.warnings[0], build+": DWARF unit at 0x")
				assert.Contains(t, f.warnings[0], c.cause)
				if name != "length too short" { // which also makes the next header seem damaged
					assert.Len(t, f.warnings, 1)
				}
			})
		}
	}
}

func TestDamagedArangesCostNothing(t *testing.T) {
	f := load(t, "gcc5")
	f.section(".debug_aranges")[4] = 9
	f.check(t, f.open(), marks("gcc5"))
	require.Len(t, f.warnings, 1)
	assert.Contains(t, f.warnings[0], ".debug_aranges")
}

// A cut section may cost frames, names and lines, but what is given is right,
// and any loss is reported.
func TestEverySectionCutAtEveryLength(t *testing.T) {
	for _, name := range fixtureNames(t) {
		f := load(t, name)
		var addrs []uint64
		for _, symbol := range []string{"mark_leaf", "mark_local", "mark_second", "Fib_run_info"} {
			if addr, ok := f.symbols[symbol]; ok {
				addrs = append(addrs, addr)
			}
		}
		whole, want := f.open(), map[uint64][]string{}
		for _, addr := range addrs {
			want[addr] = chain(whole, addr)
		}
		for i := range f.main.Sections {
			s := &f.main.Sections[i]
			if !slices.ContainsFunc(whole.sections, func(read *section) bool { return f.main.Section(read.name) == s }) {
				continue
			}
			size := s.Size
			for s.Size = 1; s.Size < size; s.Size += 1 + size/150 {
				d := f.open()
				for _, addr := range addrs {
					checkPart(t, f, s.Name, want[addr], chain(d, addr))
				}
			}
			s.Size = size
		}
	}
}

func checkPart(t *testing.T, f *fixture, section string, want, got []string) {
	if slices.Equal(want, got) || len(got) == 0 && section == ".debug_info" { // it may end between units
		return
	}
	require.NotEmpty(t, f.warnings, "%s, %s: %q became %q", f.main.Name, section, want, got)
	if len(got) > 0 {
		require.Len(t, got, len(want))
	}
	for i := range got {
		if line := got[i][strings.LastIndex(got[i], ":"):]; line != ":0" {
			require.True(t, strings.HasSuffix(want[i], line), "%s, %s: %q became %q", f.main.Name, section, want, got)
		}
	}
}

func TestCyclesEnd(t *testing.T) {
	const self = 12 + 1 // the function's entry, after the header and the root
	f := synthetic(1, le.AppendUint32(entryFor(abbrevWithOrigin, 0), self))
	assert.Equal(t, []string{" .:0"}, chain(f.open(), codeStart))
	require.Len(t, f.warnings, 1)
	assert.Contains(t, f.warnings[0], "cycle")

	f = synthetic(1, le.AppendUint32(entryFor(abbrevWithSibling, 0), self))
	assert.Empty(t, chain(f.open(), codeStart+100))
	require.Len(t, f.warnings, 1)
	assert.Contains(t, f.warnings[0], "sibling")
}

func TestNestingLimit(t *testing.T) {
	nested := func(depth int) *fixture {
		return synthetic(1, append(entryFor(abbrevFunction, 0), bytes.Repeat(entryFor(abbrevInlined, 0), depth)...))
	}
	assert.Len(t, chain(nested(1000).open(), codeStart), 1001)

	f := nested(100_000)
	assert.Empty(t, chain(f.open(), codeStart))
	require.Len(t, f.warnings, 1)
	assert.Contains(t, f.warnings[0], "limit of 1024")
}

func TestSharedListsCannotMultiplyWork(t *testing.T) {
	f := synthetic(1, bytes.Repeat([]byte{abbrevWithRanges, 0, 0, 0, 0}, 5000))
	f.set(".debug_rnglists", append(bytes.Repeat([]byte{4, 0x80, 0x20, 0x81, 0x20}, 5000), 0))
	d := f.open()
	chain(d, codeStart)
	require.Len(t, f.warnings, 1)
	assert.Contains(t, f.warnings[0], "limit of 64 times")
	assert.Less(t, d.Size(), int64(10<<20))
}

func TestBombsMeetTheLimitOnTables(t *testing.T) {
	const n = 100_000
	units := synthetic(n, nil)
	units.set(".debug_aranges", nil)
	calls := synthetic(1, append(entryFor(abbrevFunction, 0), bytes.Repeat(append(entryFor(abbrevInlined, 0), 0), n)...))
	functions := synthetic(1, bytes.Repeat(append(entryFor(abbrevFunction, 0), 0), n))
	for _, f := range []*fixture{units, calls, functions} {
		d := f.open()
		d.tableLimit.Store(1 << 20) // as if the file were a small, compressed one
		assert.Empty(t, chain(d, codeStart))
		assert.Less(t, d.Size(), int64(2<<20))
		require.Len(t, f.warnings, 1)
		assert.Contains(t, f.warnings[0], "limit of 1 MiB")
	}
}

func TestWarningsAreCapped(t *testing.T) {
	f := synthetic(100, []byte{99})
	d := f.open()
	for unit := range uint64(100) {
		chain(d, codeStart+unit*unitSize)
	}
	require.Len(t, f.warnings, maxWarnings+1)
	assert.Contains(t, f.warnings[maxWarnings], "the rest are not reported")
}

var fuzzed = []string{
	".debug_info", ".debug_abbrev", ".debug_line", ".debug_aranges", ".debug_ranges", ".debug_rnglists", ".debug_addr", ".debug_str_offsets",
}

func FuzzLookup(f *testing.F) {
	names := fixtureNames(f)
	var fixtures []*fixture
	for i, name := range names {
		x := load(f, name)
		fixtures = append(fixtures, x)
		for j, section := range fuzzed {
			if data := x.section(section); data != nil {
				f.Add(uint8(i), uint8(j), data)
			}
		}
	}
	f.Fuzz(func(t *testing.T, build, section uint8, data []byte) {
		x := *fixtures[int(build)%len(fixtures)]
		main := *x.main
		main.Bytes, main.Sections, x.main = slices.Clip(main.Bytes), slices.Clone(main.Sections), &main
		name := fuzzed[int(section)%len(fuzzed)]
		var old elffile.Section
		if s := main.Section(name); s != nil {
			old, name = *s, s.Name
		}
		x.set(name, data).Flags = old.Flags // compressed, if it was
		if d := x.open(); d != nil {
			touch(d, x.code())
			require.Less(t, d.Size(), int64(64<<20))
			d.Close()
		}
	})
}
