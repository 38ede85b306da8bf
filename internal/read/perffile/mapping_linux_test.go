package perffile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// resident returns how many bytes of a mapped file are in the process's memory.
func resident(t *testing.T, path string) (n int64) {
	maps, err := os.ReadFile("/proc/self/smaps")
	require.NoError(t, err)
	_, entry, _ := strings.Cut(string(maps), path)
	_, field, _ := strings.Cut(entry, "\nRss:")
	_, err = fmt.Sscan(field, &n)
	require.NoError(t, err)
	return n << 10
}

func TestPagesThatAreUsedLateAreGivenBackToo(t *testing.T) {
	const size, lag, record = 100 * residentStep, (mostSweepSteps + 4) * residentStep, 32 << 10
	file, err := os.Create(filepath.Join(t.TempDir(), "perf.data"))
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, file.Truncate(size))
	m := mapInput(file, size)
	require.NotNil(t, m)
	defer m.Close()
	for offset := int64(0); offset < size; offset += record {
		m.touch(offset, record)
		require.Zero(t, m.Data[offset]|m.Data[max(offset-lag, 0)])
	}
	assert.Less(t, resident(t, file.Name()), int64(2*leastSweepSteps*residentStep))
}
