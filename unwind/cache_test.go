package unwind

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCacheKeepsAllUntilFull(t *testing.T) {
	var c cache[uint64]
	table, other := NewJITTable(0, nil, nil), NewJITTable(0, nil, nil)
	for addr := range uint64(maxCacheEntries) {
		c.put(table.key(addr), addr)
	}
	for addr := range uint64(maxCacheEntries) {
		require.Equal(t, &addr, c.get(table.key(addr)))
		require.Nil(t, c.get(other.key(addr)))
	}
	c.put(other.key(0), 7)
	require.Nil(t, c.get(table.key(0)))
	require.EqualValues(t, 7, *c.get(other.key(0)))
}
