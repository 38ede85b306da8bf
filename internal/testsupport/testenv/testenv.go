// Package testenv lets a test depend on what a fresh machine lacks. Without it
// the test is skipped, except where CI is set: there it fails, so that a
// missing install step cannot hide.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Need skips the test, or in CI fails it, unless ok.
func Need(t testing.TB, ok bool, why string) {
	t.Helper()
	if ok {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("needed in CI: %s", why)
	}
	t.Skipf("needs %s", why)
}

// Tool returns the path of a program on PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Need(t, err == nil, name)
	return path
}

// Root returns the repository's top folder, also from a nested module.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testsupport")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run inside the repository")
	return ""
}

// Shared returns a path in the reference data, a folder named "shared" beside
// the repository.
func Shared(t testing.TB, path string) string {
	t.Helper()
	full := filepath.Join(filepath.Dir(Root(t)), "shared", filepath.FromSlash(path))
	_, err := os.Stat(full)
	Need(t, err == nil, "the reference data "+path)
	return full
}
