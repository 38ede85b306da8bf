package symbolize_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/symbolize"
)

// Go's profiles map the whole of __TEXT on macOS, with no build ID and no CPU.
func TestMappingsOfMacOS(t *testing.T) {
	files := symbolize.NewFiles(symbolize.NewDirFinder("../internal/object/macho/testdata"))
	defer func() { assert.NoError(t, files.Close()) }()
	const start = 0x1_02a5_8000
	for _, c := range []struct {
		path             string
		size, offset, at uint64
		want             string
	}{
		{"/shop", 0x4000, 0, 0x418, "shop::total(int)"},
		{"/shop", 0x4000, 0x4000, 0x418, "shop::total(int)"},
		{"/shop", 0x8000, 0, 0x418, "wrong-build"},
		{"/universal", 0x4000, 0, 0x418, "shop::total(int)"},
		{"/universal", 0x4000, 0x8000, 0x418, "shop::total(int)"},
		{"/universal", 0x2000, 0x1000, 0x560, "shop::total(int)"},
		{"/universal", 0x8000, 0, 0x418, "wrong-build"},
	} {
		p := symbolize.NewProcess(files)
		p.Map(0, symbolize.Mapping{Start: start, End: start + c.size, Offset: c.offset, File: symbolize.FileID{Path: c.path}})
		res, err := p.Lookup(t.Context(), symbolize.Query{Addr: start + c.at})
		require.NoError(t, err)
		got := string(res.Reason)
		if len(res.Frames) > 0 {
			got = res.Frames[0].Function
			assert.Equal(t, start+c.at, res.Frames[0].Start)
			assert.Equal(t, symbolize.FlagUnverified, res.Flags)
		}
		assert.Equal(t, c.want, got, "%+v", c)
	}
}
