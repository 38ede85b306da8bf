package symreplay

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fenced returns the README's first block of a language.
func fenced(t *testing.T, language string) string {
	readme, err := os.ReadFile("README.md")
	require.NoError(t, err)
	_, rest, found := strings.Cut(strings.ReplaceAll(string(readme), "\r\n", "\n"), "```"+language+"\n")
	require.True(t, found)
	block, _, _ := strings.Cut(rest, "```")
	return block
}

func goCommand(t *testing.T, args ...string) string {
	cmd := exec.Command("go", args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, &stderr)
	return string(out)
}

func TestTheREADMEsProgram(t *testing.T) {
	program, path := fenced(t, "go"), filepath.Join(t.TempDir(), "main.go")
	require.NoError(t, os.WriteFile(path, []byte(program), 0o600))
	if runtime.GOOS != "linux" { // it reads its own binary, as ELF
		goCommand(t, "vet", path)
		return
	}
	assert.Contains(t, program, ") // "+goCommand(t, "run", path), "it prints what its comment says")
}

func TestTheREADMEsDemo(t *testing.T) {
	shown, report := fenced(t, "text"), goCommand(t, "run", "./examples/symreplay", "demo")
	assert.Equal(t, shown, report[:min(len(shown), len(report))])
}

func TestLinksBetweenPages(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "README.md", "CONTRIBUTING.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`).FindAllStringSubmatch(string(text), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), link[1]))
			assert.NoError(t, err, "linked from %s", page)
		}
	}
}
