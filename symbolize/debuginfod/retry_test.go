package debuginfod

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/symbolize"
)

// failing serves as bad does for the first n requests, and then honestly.
func failing(t *testing.T, n int64, bad http.HandlerFunc) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) <= n {
			bad(w, r)
		} else {
			honest(w, r)
		}
	}), requests
}

func TestRetries(t *testing.T) {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for name, c := range map[string]struct {
		bad                http.HandlerFunc
		failures, requests int64
		retries            int
	}{
		"a broken connection":    {hangUp, 2, 3, 0},
		"a cut":                  {badServers["cuts"].handler, 1, 2, 0},
		"an overload":            {badServers["fails"].handler, 3, 4, 3},
		"within the limit":       {hangUp, 9, 3, 0},
		"never":                  {hangUp, 1, 1, -1},
		"not for an absence":     {http.NotFound, 1, 1, 0},
		"not for the wrong file": {badServers["sends another build"].handler, 1, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, requests := failing(t, c.failures, c.bad)
			err := find(t, newClient(t, Config{URLs: []string{url, url}, Retries: c.retries}), build)
			assert.Equal(t, c.requests > c.failures, err == nil, err)
			assert.Equal(t, c.requests, requests.Load())
		})
	}
}

func TestFileURLs(t *testing.T) {
	dir := t.TempDir()
	build.Write(t, "lib.full", dir, "buildid/"+build.ID()+"/executable")
	url := "file:///" + strings.TrimPrefix(filepath.ToSlash(dir), "/")
	c := newClient(t, Config{URLs: []string{url}})
	assert.NoError(t, find(t, c, build))
	assert.ErrorIs(t, find(t, c, build+1), fs.ErrNotExist)

	err := find(t, newClient(t, Config{URLs: []string{url + "/unmounted"}}), build)
	assert.ErrorContains(t, err, "unmounted")
	assert.NotErrorIs(t, err, fs.ErrNotExist, "the store has failed")
	assert.NoError(t, find(t, newClient(t, Config{URLs: []string{url + "/unmounted", serve(t, honest)}}), build))
}

func TestRememberedMisses(t *testing.T) {
	url, requests := failing(t, 3, http.NotFound)
	config := Config{URLs: []string{url}, CacheDir: t.TempDir(), MissTTL: time.Hour}
	missAfter := func(want int64) {
		t.Helper()
		assert.ErrorIs(t, find(t, newClient(t, config), build), fs.ErrNotExist)
		assert.Equal(t, want, requests.Load())
	}
	missAfter(1)
	missAfter(1)
	long := time.Now().Add(-2 * time.Hour)
	require.NoError(t, os.Chtimes(filepath.Join(config.CacheDir, build.ID(), "executable"), long, long))
	missAfter(2)
	missAfter(2)
	newClient(t, config).Forget(symbolize.FileID{BuildID: build.ID()})
	missAfter(3)

	config.URLs = append(config.URLs, serve(t, honest))
	assert.NoError(t, find(t, newClient(t, config), build), "a server that was not asked")

	url, _ = failing(t, 1, badServers["fails"].handler)
	c := newClient(t, Config{URLs: []string{url}, MissTTL: time.Hour, Retries: -1})
	assert.Error(t, find(t, c, build))
	assert.NoError(t, find(t, c, build), "a failure is no miss")
}
