package symreplay

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/elfsym"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/perfdata"
	"github.com/symreplay/symreplay/symbolize/pprof"
	"github.com/symreplay/symreplay/symbolize/v8log"
)

func errorOf[T, O any](open func(string, ...O) (T, error)) func(string) error {
	return func(path string) error {
		_, err := open(path)
		return err
	}
}

func TestEveryOpenFailsAlike(t *testing.T) {
	absent, archive := filepath.Join(t.TempDir(), "absent"), filepath.Join(t.TempDir(), "archive")
	require.NoError(t, os.WriteFile(archive, []byte("PK\x03\x04\x14\x00\x00\x00\x08\x00"+string(make([]byte, 200))), 0o600))
	for name, open := range map[string]func(string) error{
		"elfsym": errorOf(elfsym.Open), "ELF": errorOf(symbolize.OpenELF), "perf map": errorOf(symbolize.OpenPerfMap),
		"jitdump": errorOf(symbolize.OpenJitdump), "kallsyms": errorOf(symbolize.OpenKallsyms),
		"perfdata": errorOf(perfdata.Open), "v8log": errorOf(v8log.Open), "pprof": errorOf(pprof.Open),
	} {
		err := open(absent)
		var pathErr *fs.PathError
		assert.ErrorIs(t, err, fs.ErrNotExist, name)
		assert.ErrorAs(t, err, &pathErr, name)

		err = open(archive)
		assert.ErrorIs(t, err, symbolize.ErrFormat, name)
		assert.ErrorContains(t, err, archive+": not ", name)
		assert.ErrorContains(t, err, "it seems to be a zip archive", name)
	}
}
