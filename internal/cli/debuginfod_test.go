package cli

import (
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/symreplay/symreplay/internal/testsupport/backendtest"
)

func TestDebuginfodIsAskedOnlyOnRequest(t *testing.T) {
	const build backendtest.Build = 1
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, path.Join("/buildid", build.ID(), "debuginfo"), r.URL.Path)
		_, _ = w.Write(build.File("lib.debug"))
	}))
	defer server.Close()
	binary := build.Write(t, "lib.stripped", t.TempDir(), "lib.so")
	lookup := func(flags ...string) outcome {
		t.Setenv("DEBUGINFOD_CACHE_PATH", t.TempDir())
		return invoke(t, "1000\n", append([]string{"lookup", "--elf", binary}, flags...)...)
	}

	t.Setenv("DEBUGINFOD_URLS", server.URL)
	assert.Contains(t, lookup().stdout, "stripped")
	assert.Contains(t, lookup("--debuginfod", "env").stdout, build.Name("hidden"))
	t.Setenv("DEBUGINFOD_URLS", "")
	assert.Contains(t, lookup("--debuginfod", server.URL).stdout, build.Name("hidden"))
	assert.Contains(t, lookup("--debuginfod", "env").stderr, "names no server")
}
