package pprof

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATableNumbersAsAMapDoesWhateverTheHashes(t *testing.T) {
	var ours table[uint64]
	want, random := map[uint64]int{}, rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		key := random.Uint64N(2000) + 1
		i, known := ours.place(^(key % 50), func(v *uint64) bool { return *v == key })
		_, seen := want[key]
		require.Equal(t, seen, known)
		if !seen {
			want[key], ours.list[i] = len(want), key
		}
		require.Equal(t, want[key], i)
	}
}
