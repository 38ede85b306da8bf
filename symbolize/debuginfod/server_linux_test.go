package debuginfod

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/backendtest"
	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/symbolize"
)

func TestRealServer(t *testing.T) {
	backendtest.Isolated(t, func() {
		const dwz, whole, split, debugOnly, absent backendtest.Build = 0, 1, 2, 3, 4
		dir := t.TempDir()
		dwz.Write(t, "gnu.dwz", dir, "dwz")
		dwz.Write(t, "gnu.supplement", dir, "supplement")
		whole.Write(t, "lib.full", dir, "whole")
		split.Write(t, "lib.stripped", dir, "split")
		split.Write(t, "lib.debug", dir, "split.debug")
		debugOnly.Write(t, "lib.eu-debug", dir, "only.debug")
		url := backendtest.Start(t, dir)

		c := newClient(t, Config{URLs: []string{url}})
		files := symbolize.NewFiles(c, symbolize.WithWarnings(func(err error) { t.Error(err) }))
		defer files.Close()
		for b := range absent + 1 {
			res, err := files.Resolver(symbolize.FileID{BuildID: b.ID()}).Lookup(t.Context(), symbolize.Query{Addr: backendtest.Hidden})
			require.NoError(t, err)
			if b == absent {
				assert.Equal(t, symbolize.ReasonNoFile, res.Reason)
				assert.ErrorIs(t, res.Err, os.ErrNotExist)
				continue
			}
			require.Len(t, res.Frames, 2, "build %d: %v", b, res.Err)
			assert.Equal(t, b.Name("inlined"), res.Frames[0].Function)
			assert.Equal(t, 6, res.Frames[0].Line)
		}
		assert.ErrorContains(t, find(t, newClient(t, Config{URLs: []string{url}, MaxSize: 100}), whole), "limit of 100 bytes")

		// Each client reads what the other has cached, with no server to ask.
		elfutils := func(cache, urls string) string {
			cmd := exec.Command(testenv.Tool(t, "debuginfod-find"), "executable", whole.ID())
			cmd.Env = []string{"DEBUGINFOD_CACHE_PATH=" + cache, "DEBUGINFOD_URLS=" + urls}
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", out)
			return strings.TrimSpace(string(out))
		}
		assert.Equal(t, filepath.Join(c.cache.dir, whole.ID(), "executable"), elfutils(c.cache.dir, url+"/nothing"))
		theirs := t.TempDir()
		elfutils(theirs, url)
		assert.NoError(t, find(t, newClient(t, Config{CacheDir: theirs}), whole))
	})
}
