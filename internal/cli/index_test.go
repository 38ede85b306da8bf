package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/backendtest"
)

func TestAnIndexStandsInForItsBinary(t *testing.T) {
	const build backendtest.Build = 1
	path := build.Write(t, "lld.stripped", t.TempDir(), "lib")
	root := t.TempDir()
	build.Write(t, "lld.debug", root, build.ID()+"/debuginfo")
	ask := func() (answers []string) {
		for _, flags := range [][]string{nil, {"--json"}, {"--offsets"}, {"--no-lines"}, {"--functions"}} {
			queries := "32c\n132c\n0\nabsent+1\nzz\n" + build.Name("hidden") + "+0x4\n"
			answers = append(answers, invoke(t, queries, append([]string{"lookup", "--root", root, "--binary", path}, flags...)...).stdout)
		}
		return answers
	}
	want := ask()
	assert.Contains(t, want[0], "0x132c "+build.Name("inlined"))
	assert.Contains(t, want[0], "\n0x1330 ")
	assert.Contains(t, want[0], `line 5: "zz": want ADDR`)
	assert.Contains(t, want[2], "\n0x330 ")
	assert.Contains(t, want[4], "0x132c 0xd "+build.Name("hidden"))

	written := filepath.Join(t.TempDir(), "index")
	require.Empty(t, invoke(t, "", "index", "--root", root, "-o", written, path).stderr)
	assert.Contains(t, invoke(t, "", "index", "-o", path, path).stderr, "would overwrite")
	require.NoError(t, os.Rename(written, path))
	root = t.TempDir()
	assert.Equal(t, want, ask())

	require.NoError(t, os.Truncate(path, 500))
	assert.Contains(t, invoke(t, "", "lookup", "--binary", path, "0").stderr, "the index is damaged: it has 500 bytes")
}

func TestArchPicksAMachOSlice(t *testing.T) {
	const universal = "../object/macho/testdata/universal"
	assert.Contains(t, invoke(t, "", "lookup", "--binary", universal, "main").stderr, "--arch")
	for _, arch := range []string{"amd64", "arm64"} {
		index := filepath.Join(t.TempDir(), "index")
		require.Empty(t, invoke(t, "", "index", "--arch", arch, "-o", index, universal).stderr)
		want := invoke(t, "", "lookup", "--binary", universal, "--arch", arch, "main+4").stdout
		assert.Equal(t, "main", strings.Fields(want)[1])
		assert.Equal(t, want, invoke(t, "", "lookup", "--binary", index, "main+4").stdout)
	}
}

func TestIndexDirChangesNoStack(t *testing.T) {
	demo, dir := filepath.Join(t.TempDir(), "demo"), filepath.Join(t.TempDir(), "indexes")
	invoke(t, "", "demo", "--save", demo)
	recordings, err := filepath.Glob(filepath.Join(demo, "perf.data*"))
	require.NoError(t, err)
	require.Len(t, recordings, 1)
	script := func(flags ...string) outcome {
		return invoke(t, "", append([]string{"script", "--json", "--root", demo, recordings[0]}, flags...)...)
	}
	want := script()
	require.Contains(t, want.stdout, `"function":"serve"`)
	assert.True(t, want == script("--index-dir", dir), "while making them")
	assert.True(t, want == script("--index-dir", dir), "from them")

	require.NoError(t, os.Remove(filepath.Join(demo, "tmp/demo/vm")))
	assert.NotContains(t, script().stdout, `"function":"serve"`)
	assert.Contains(t, script("--index-dir", dir).stdout, `"function":"serve"`)
}
