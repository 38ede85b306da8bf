package debuginfod

import (
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConfigFromEnv(t *testing.T) {
	headers := filepath.Join(t.TempDir(), "headers")
	require.NoError(t, os.WriteFile(headers, []byte("\ufeffX-Token: a:b\r\n\r\nx-team:\tc"), 0o600))
	t.Setenv("DEBUGINFOD_URLS", " http://127.0.0.1:1\tima:enforcing http://127.0.0.1:2 ima:ignore http://127.0.0.1:3 ")
	t.Setenv("DEBUGINFOD_CACHE_PATH", "cache")
	t.Setenv("DEBUGINFOD_TIMEOUT", "5")
	t.Setenv("DEBUGINFOD_MAXTIME", "-1")
	t.Setenv("DEBUGINFOD_MAXSIZE", "5000000000")
	t.Setenv("DEBUGINFOD_HEADERS_FILE", headers)
	t.Setenv("DEBUGINFOD_RETRY_LIMIT", "0")
	config, err := ConfigFromEnv()
	require.NoError(t, err)
	assert.Equal(t, Config{
		URLs: []string{"http://127.0.0.1:1", "http://127.0.0.1:3"}, CacheDir: "cache", Timeout: 5 * time.Second, MaxSize: 5e9,
		MaxTime: math.MaxInt64, Retries: -1, MissTTL: 10 * time.Minute,
		Header: http.Header{"X-Token": {"a:b"}, "X-Team": {"c"}},
	}, config)
	assert.Empty(t, newClient(t, Config{}).servers, "New itself reads no variable")

	require.NoError(t, os.WriteFile(headers, []byte("A: b\nsecret\n"), 0o600))
	_, err = ConfigFromEnv()
	assert.ErrorContains(t, err, "headers:2")
	t.Setenv("DEBUGINFOD_TIMEOUT", "5s")
	_, err = ConfigFromEnv()
	assert.ErrorContains(t, err, "DEBUGINFOD_TIMEOUT")
}

func TestNewRefusesABadConfig(t *testing.T) {
	for _, config := range []Config{
		{URLs: []string{"file://elsewhere/srv"}}, {URLs: []string{""}}, {URLs: []string{"http://u:secret@a b"}}, {MaxSize: -1},
	} {
		_, err := New(config)
		require.Error(t, err, config.URLs)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestZeroLiftsALimit(t *testing.T) {
	cache := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(cache, "cache_miss_s"), []byte("7\r\n"), 0o600))
	t.Setenv("DEBUGINFOD_CACHE_PATH", cache)
	t.Setenv("DEBUGINFOD_VERBOSE", "")
	for _, name := range []string{"TIMEOUT", "MAXTIME", "MAXSIZE"} {
		t.Setenv("DEBUGINFOD_"+name, "0")
	}
	t.Setenv("DEBUGINFOD_URLS", serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("X-DEBUGINFOD-MAXSIZE"))
		honest(w, r)
	}))
	config, err := ConfigFromEnv()
	require.NoError(t, err)
	assert.Equal(t, 7*time.Second, config.MissTTL)
	assert.Equal(t, os.Stderr, config.Log)
	var log strings.Builder
	config.Log = &log
	assert.NoError(t, find(t, newClient(t, config), build))
	assert.Contains(t, log.String(), build.ID()+"/executable: fetched")
}
