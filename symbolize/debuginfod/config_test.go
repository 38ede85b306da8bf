package debuginfod

import (
	"net/http"
	"os"
	"path/filepath"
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
	config, err := ConfigFromEnv()
	require.NoError(t, err)
	assert.Equal(t, Config{
		URLs: []string{"http://127.0.0.1:1", "http://127.0.0.1:3"}, CacheDir: "cache", Timeout: 5 * time.Second, MaxSize: 5e9,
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
		{URLs: []string{"file:///srv"}}, {URLs: []string{""}}, {URLs: []string{"http://u:secret@a b"}}, {MaxSize: -1},
	} {
		_, err := New(config)
		require.Error(t, err, config.URLs)
		assert.NotContains(t, err.Error(), "secret")
	}
}
