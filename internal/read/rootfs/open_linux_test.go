package rootfs

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// tree makes a root with a file inside it, a file beside it, and links to both.
func tree(t *testing.T) (root, outside string) {
	top := t.TempDir()
	root, outside = filepath.Join(top, "root"), filepath.Join(top, "outside")
	require.NoError(t, os.MkdirAll(filepath.Join(root, "usr/lib/deep"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(root, "usr/lib/a.so"), []byte("inside"), 0o644))
	require.NoError(t, os.WriteFile(outside, []byte("outside"), 0o644))
	require.NoError(t, unix.Mkfifo(filepath.Join(root, "pipe"), 0o644))
	for link, target := range map[string]string{
		"lib": "/usr/lib", "rel": "usr/lib/a.so", "usr/abs": "/lib/a.so", "deep": "usr/lib/deep",
		"usr/high": "../../../../usr/lib/a.so", "out-abs": outside, "out-rel": "../outside",
		"up": "..", "loop": "/loop", "to-pipe": "/pipe",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(root, link)))
	}
	return root, outside
}

func TestPathsResolveAsUnderChroot(t *testing.T) {
	root, _ := tree(t)
	for _, name := range []string{
		"/usr/lib/a.so", "usr//lib/./a.so", "/lib/a.so", "/rel", "/usr/abs", "/usr/high",
		"/../../usr/lib/a.so", "/deep/../a.so", "/up/rel",
	} {
		f, err := Open(root, name)
		require.NoError(t, err, name)
		text, err := io.ReadAll(f)
		require.NoError(t, err)
		assert.Equal(t, "inside", string(text), name)
		require.NoError(t, f.Close())
	}
}

func TestNothingOutsideIsReached(t *testing.T) {
	root, outside := tree(t)
	for _, name := range []string{"../outside", "/usr/../../outside", outside, "/out-abs", "/out-rel", "/up/outside", "/pipe/x"} {
		_, err := Open(root, name)
		assert.ErrorIs(t, err, fs.ErrNotExist, name)
	}
}

func TestOnlyRegularFilesOpen(t *testing.T) {
	root, _ := tree(t)
	for _, c := range [][2]string{
		{root, "/pipe"}, {root, "/to-pipe"}, {root, "/usr"}, {root, ""},
		{"", filepath.Join(root, "pipe")}, {"", os.DevNull}, {"", "/proc/self/comm"},
	} {
		_, err := Open(c[0], c[1])
		assert.ErrorIs(t, err, ErrNotRegular, c[1])
	}
}

func TestLimitsAreNamed(t *testing.T) {
	root, _ := tree(t)
	_, err := Open(root, "/loop")
	assert.ErrorContains(t, err, "limit of 40 symbolic links")
	_, err = Open(root, strings.Repeat("a/", maxPath))
	assert.ErrorContains(t, err, "limit of 4096 bytes")
	_, err = Open(root, "a\x00b")
	assert.Error(t, err)
}
