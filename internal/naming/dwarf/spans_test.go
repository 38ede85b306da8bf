package dwarf

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestFlattenGivesTheLowestRank(t *testing.T) {
	d := new(Data)
	rapid.Check(t, func(t *rapid.T) {
		scale := rapid.SampledFrom([]uint64{1, 1 << 58}).Draw(t, "scale")
		var in []interval
		for i, rank := range rapid.SliceOfDistinct(rapid.Uint32Range(0, 100), rapid.ID).Draw(t, "ranks") {
			lo := rapid.Uint64Range(0, 40).Draw(t, "lo")
			in = append(in, interval{lo * scale, (lo + rapid.Uint64Range(1, 20).Draw(t, "size")) * scale, int32(i), rank})
		}
		s := d.flatten(in)
		for i := range uint64(62) {
			addr, want := i*scale, int32(-1)
			for _, r := range in {
				if r.lo <= addr && addr < r.hi && (want < 0 || r.rank < in[want].rank) {
					want = r.value
				}
			}
			require.Equal(t, want, s.find(addr))
		}
	})
}
