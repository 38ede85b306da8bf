package unwind

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCacheKeepsAllUntilFull(t *testing.T) {
	var c cache[uint64]
	table, other := NewJITTable(0, nil, nil), NewJITTable(0, nil, nil)
	for key := range uint64(maxCacheSlots) {
		c.put(table, 6*key, key)
	}
	for key := range uint64(maxCacheSlots) {
		require.Equal(t, &key, c.get(table, 6*key))
		require.Nil(t, c.get(other, 6*key))
	}
	c.put(other, 0, 7)
	require.Nil(t, c.get(table, 0))
	require.EqualValues(t, 7, *c.get(other, 0))
	require.Equal(t, maxCacheSlots, cap(c.slots))
}
