package names

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

func TestRustCompilersNamesAgainstLLVM(t *testing.T) {
	peer := exec.Command(testenv.Tool(t, "llvm-cxxfilt-22"))
	root, err := exec.Command(testenv.Tool(t, "rustc"), "--print", "sysroot").Output()
	require.NoError(t, err)
	paths, _ := filepath.Glob(strings.TrimSpace(string(root)) + "/lib/librustc_driver*.so")
	if len(paths) == 0 {
		t.Skip("this rustc has no shared library")
	}
	f, err := elf.Open(paths[0])
	require.NoError(t, err)
	defer func() { assert.NoError(t, f.Close()) }()
	table, err := f.Symbols()
	if err != nil {
		table, err = f.DynamicSymbols()
	}
	require.NoError(t, err)
	var symbols []string
	for _, s := range table {
		if name, _, _ := strings.Cut(s.Name, "."); strings.HasPrefix(name, "_R") {
			symbols = append(symbols, name)
		}
	}
	peer.Stdin = strings.NewReader(strings.Join(symbols, "\n") + "\n")
	out, err := peer.Output()
	require.NoError(t, err)
	for i, want := range strings.Split(string(out), "\n")[:len(symbols)] {
		if got := Demangle(symbols[i]); got != want && want != symbols[i] {
			require.Equal(t, want, got, symbols[i])
		}
	}
	t.Log(len(symbols), "names")
}
