package cli

import (
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASourceOnStandardInputIsCalledSo(t *testing.T) {
	got := invoke(t, "1000 10 f\nnonsense\n", "lookup", "--json", "--perfmap", "-", "1000")
	assert.Contains(t, got.stdout, `"module":"standard input"`)
	assert.Contains(t, got.stderr, "warning: standard input: skipped line 2")
	for _, args := range [][]string{{"audit", "-"}, {"lookup", "--elf", "-", "1"}, {"lookup", "--jitdump", "-", "1"}} {
		assert.Contains(t, invoke(t, "1000 10 f\n", args...).stderr, "symreplay: standard input: not a", args)
	}
}

func TestStandardInputServesOnce(t *testing.T) {
	got := invoke(t, "1000 10 f\n", "report", "--perfmap", "-", "-")
	assert.Equal(t, 2, got.status)
	assert.Contains(t, got.stderr, "only one of the inputs")
}

func TestNoKillCanLeaveTheCopyOfStandardInput(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux opens a file that has no name")
	}
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	s := newShell(iotest.OneByteReader(strings.NewReader("text")), io.Discard, io.Discard)
	path, err := s.path("-")
	require.NoError(t, err)
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "text", string(text))
	assert.NoError(t, s.close())
}
