package v8log

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/symreplay/symreplay/symbolize"
)

func TestLibrariesOfMacOS(t *testing.T) {
	const (
		node18 = "v8-version,10,2,154,26,-node.28,0\n"
		cached = 0x1_8000_4000 // a system library's __text
	)
	root := symbolize.WithRoot("../../internal/object/macho/testdata")
	// From the linker's maps beside the files.
	slices := map[string]struct{ text, end, total uint64 }{
		"arm64": {0x1_0000_0400, 0x1_0000_04dc, 0x1_0000_0418},
		"amd64": {0x1_0000_0550, 0x1_0000_060c, 0x1_0000_0560},
	}
	for arch, s := range slices {
		for _, c := range []struct {
			header       string
			slide, times uint64
		}{
			{node18, 0x2a58000, 1}, {node20, 0x2a58000, 2}, {node10, 0, 1},
			{node18, 0x2a58000, 2}, {node20, 0x2a58000, 1}, {"", 0x2a58000, 2}, // whatever the version
			{node18, 0x4000, 2}, {node20, 0x4000, 1}, // which only the next line shows
		} {
			l := newLog(c.header)
			add := func(path string, start, end, slide uint64) {
				l.linef("shared-library,%s,%#x,%#x,%d", path, start+c.times*slide, end+c.times*slide, slide)
			}
			add("/universal", s.text, s.end, c.slide)
			add("/libshop.dylib", 0x398, 0x474, 0x1_08f1_4000)
			add("/shop", 0x398, 0x474, 0x1_0a00_0000)
			add("/usr/lib/libempty.dylib", cached, cached, 456802304)
			add("/usr/lib/libSystem.B.dylib", cached, cached+0x1000, 456802304)
			for _, pc := range []uint64{s.total + c.slide, s.end + c.slide, 0x1_08f1_4398, 0x1_0a00_0398, cached + 456802304, cached + 456802304 + 0x1000} {
				l.tick(pc)
			}
			r, name := read(t, l.String(), root), fmt.Sprintf("%s %+v", arch, c)
			assert.Equal(t, []string{"shop::total(int) unverified", "read_stock@plt unverified", "_open_till size-inferred,unverified", "!wrong-build", "!no-file", "!unmapped"}, r.stacks(), name)
			assert.Equal(t, "/usr/lib/libSystem.B.dylib", r.samples[4].Stack[0].Module, name)
			assert.ErrorContains(t, r.samples[4].Stack[0].Err, "shared cache", name)
			assert.Empty(t, r.warnings, name)
		}
	}
}
