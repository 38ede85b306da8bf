package debuginfod

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/backendtest"
	"github.com/symreplay/symreplay/symbolize"
)

const build backendtest.Build = 7

var binary = build.File("lib.full")

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func honest(w http.ResponseWriter, r *http.Request) {
	for b := range backendtest.Build(10) {
		if strings.HasSuffix(r.URL.Path, "/buildid/"+b.ID()+"/executable") {
			_, _ = w.Write(b.File("lib.full"))
			return
		}
	}
	http.NotFound(w, r)
}

func stall(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func newClient(t *testing.T, config Config) *Client {
	if config.CacheDir == "" {
		config.CacheDir = t.TempDir()
	}
	c, err := New(config)
	require.NoError(t, err)
	return c
}

// find fetches a build's binary, and checks whatever arrives.
func find(t *testing.T, c *Client, b backendtest.Build) error {
	src, err := c.Find(t.Context(), symbolize.FileID{BuildID: strings.ToUpper(b.ID())}, symbolize.KindBinary)
	if err == nil {
		defer src.File.Close()
		data, err := io.ReadAll(src.File)
		require.NoError(t, err)
		assert.Equal(t, b.File("lib.full"), data)
	}
	return err
}

var badServers = map[string]struct {
	handler http.HandlerFunc
	err     string
}{
	"stalls before the headers": {stall, "stalled for longer than the limit"},
	"stalls in the body": {func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(binary[:9000])
		stall(w, r)
	}, "stalled for longer than the limit"},
	"trickles": {func(w http.ResponseWriter, r *http.Request) {
		for ; r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			_, _ = w.Write([]byte{0})
			w.(http.Flusher).Flush()
		}
	}, "stalled for longer than the limit"},
	"cuts": {func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(binary)))
		_, _ = w.Write(binary[:9000])
	}, "unexpected EOF"},
	"cuts against its own header": {func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-DEBUGINFOD-SIZE", strconv.Itoa(len(binary)))
		_, _ = w.Write(binary[:9000])
	}, "9000 bytes arrived"},
	"cuts in silence":     {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(binary[:len(binary)-1]) }, "cut short"},
	"sends another build": {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write((build + 1).File("lib.full")) }, (build + 1).ID()},
	"sends a page":        {func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Log in</html>") }, "ELF"},
	"sends nothing":       {func(http.ResponseWriter, *http.Request) {}, "empty"},
	"fails":               {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(503) }, "503 Service Unavailable"},
	"announces too much":  {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "99999999999") }, "limit of 1000000 bytes"},
	"sends a gzip bomb": {func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		z := gzip.NewWriter(w)
		for err := error(nil); err == nil; {
			_, err = z.Write(binary)
			err = errors.Join(err, z.Flush())
		}
	}, "limit of 1000000 bytes"},
	"redirects for ever": {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/again", http.StatusFound) }, "limit of 10 redirects"},
}

func TestBadServers(t *testing.T) {
	for name, bad := range badServers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := Config{URLs: []string{strings.Replace(serve(t, bad.handler), "//", "//user:secret@", 1)}, MaxSize: 1e6}
			if strings.Contains(bad.err, "stalled") {
				config.Timeout, config.Retries = 300*time.Millisecond, -1
			}
			c := newClient(t, config)
			err := find(t, c, build)
			require.ErrorContains(t, err, bad.err)
			assert.NotErrorIs(t, err, fs.ErrNotExist)
			assert.NotContains(t, err.Error(), "secret")
			left, err := os.ReadDir(c.cache.dir)
			require.NoError(t, err)
			assert.Empty(t, left)

			// A good server beside it serves, though it answers later.
			config.Timeout = time.Second
			config.URLs = append(config.URLs, serve(t, func(w http.ResponseWriter, r *http.Request) {
				time.Sleep(20 * time.Millisecond)
				honest(w, r)
			}))
			assert.NoError(t, find(t, newClient(t, config), build))
		})
	}
}

func TestErrorsSayWhatHappened(t *testing.T) {
	absent, liar, stalled := serve(t, http.NotFound), serve(t, badServers["sends another build"].handler), serve(t, stall)
	assert.ErrorIs(t, find(t, newClient(t, Config{}), build), fs.ErrNotExist)
	assert.ErrorIs(t, find(t, newClient(t, Config{URLs: []string{absent, absent}}), build), fs.ErrNotExist)
	assert.ErrorIs(t, find(t, newClient(t, Config{URLs: []string{absent, liar}}), build), symbolize.ErrWrongBuild)
	assert.ErrorContains(t, find(t, newClient(t, Config{URLs: []string{stalled}, MaxTime: time.Millisecond}), build), "limit of 1ms")

	file := build.Write(t, "lib.c", t.TempDir(), "file")
	assert.ErrorContains(t, find(t, newClient(t, Config{URLs: []string{serve(t, honest)}, CacheDir: file}), build), "cannot write to the cache")

	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(time.Millisecond, cancel)
	_, err := newClient(t, Config{URLs: []string{stalled}}).Find(ctx, symbolize.FileID{BuildID: build.ID()}, symbolize.KindDebug)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestOnlyABuildIDReachesTheServer(t *testing.T) {
	c := newClient(t, Config{URLs: []string{serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Error(r.URL) })}})
	for _, id := range []string{"", "abc", "../../metrics", "ab?x=1", strings.Repeat("ab", 129)} {
		_, err := c.Find(t.Context(), symbolize.FileID{BuildID: id, Path: "/a"}, symbolize.KindBinary)
		assert.ErrorIs(t, err, fs.ErrNotExist, id)
	}
}

func TestHeadersGoOnlyToTheServer(t *testing.T) {
	mirror := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("X-Token"))
		honest(w, r)
	})
	front := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "secret", r.Header.Get("X-Token"))
		assert.Equal(t, "/prefix/buildid/"+build.ID()+"/executable", r.URL.Path)
		http.Redirect(w, r, mirror+r.URL.Path, http.StatusFound)
	})
	config := Config{URLs: []string{strings.TrimPrefix(front, "http://") + "/prefix/"}, Header: http.Header{"X-Token": {"secret"}}}
	assert.NoError(t, find(t, newClient(t, config), build))
}

func TestCacheServesAndHeals(t *testing.T) {
	var requests atomic.Int64
	c := newClient(t, Config{URLs: []string{serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		honest(w, r)
	})}})
	path := filepath.Join(c.cache.dir, build.ID(), "executable")
	for i, damage := range [][]byte{nil, binary[:5000], (build + 1).File("lib.full"), binary[:1]} {
		require.NoError(t, find(t, c, build))
		require.NoError(t, find(t, c, build))
		assert.EqualValues(t, i+1, requests.Load())
		require.NoError(t, os.WriteFile(path, damage, 0o600))
	}
}

func TestCacheKeepsToItsSize(t *testing.T) {
	c := newClient(t, Config{URLs: []string{serve(t, honest)}, MaxCacheSize: int64(4 * len(binary))})
	foreign, abandoned := build.Write(t, "lib.c", c.cache.dir, "notes/executable"), build.Write(t, "lib.c", c.cache.dir, partialPrefix+"1")
	long := time.Now().Add(-2 * abandonedAfter)
	require.NoError(t, os.Chtimes(abandoned, long, long))
	for b := range backendtest.Build(10) {
		require.NoError(t, find(t, c, b))
		require.NoError(t, os.Chtimes(filepath.Join(c.cache.dir, b.ID()), long, long.Add(time.Duration(b)*time.Hour)))
		require.NoError(t, find(t, c, 0))
		kept, err := filepath.Glob(filepath.Join(c.cache.dir, "74*", "executable"))
		require.NoError(t, err)
		assert.LessOrEqual(t, len(kept), 4)
	}
	offline := newClient(t, Config{CacheDir: c.cache.dir})
	assert.NoError(t, find(t, offline, 0))
	assert.NoError(t, find(t, offline, 9))
	assert.ErrorIs(t, find(t, offline, 1), fs.ErrNotExist)
	assert.FileExists(t, foreign)
	assert.NoFileExists(t, abandoned)
}
