package naming_test

import (
	"debug/macho"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/naming"
	"github.com/symreplay/symreplay/internal/object"
	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

// The DWARF that LLVM reads and the pclntab that we read are written independently.
func TestGoForMacOSAgainstLLVM(t *testing.T) {
	if os.Getenv("CI") == "" {
		t.Skip("compiles the runtime again; set CI=1 to run it")
	}
	tool, symbolizer := testenv.Tool(t, "go"), testenv.Tool(t, "llvm-symbolizer-22")
	build := func(flags string) string {
		path := filepath.Join(t.TempDir(), "program")
		cmd := exec.Command(tool, "build", "-ldflags="+flags, "-o", path, "../../elfsym/testdata/golang/main.go")
		cmd.Env = append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=0")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return path
	}
	plain := build("-compressdwarf=false")
	peer, err := macho.Open(plain)
	require.NoError(t, err)
	defer func() { assert.NoError(t, peer.Close()) }()
	f, _ := openMachO(t, plain, 0)
	compressed, warnings := openMachO(t, build("-compressdwarf=true"), 0)
	stripped, _ := openMachO(t, build("-s -w"), 0)
	textOf := func(addr uint64, from, to *object.Object) uint64 {
		return addr - from.Section(".text").Addr + to.Section(".text").Addr
	}

	var queries strings.Builder
	var addrs []uint64
	text := peer.Section("__text")
	for addr := text.Addr; addr < text.Addr+text.Size; addr += 4 * 31 {
		addrs = append(addrs, addr)
		fmt.Fprintf(&queries, "%#x\n", addr)
	}
	cmd := exec.Command(symbolizer, "--obj", plain, "--functions=none")
	cmd.Stdin = strings.NewReader(queries.String())
	out, err := cmd.Output()
	require.NoError(t, err)
	answers, inlined := strings.Split(strings.TrimSpace(string(out)), "\n\n"), 0
	require.Len(t, answers, len(addrs))
	for i, addr := range addrs {
		frames := naming.Borrow(f, addr).Frames
		if len(frames) == 0 || frames[0].Line == 0 || answers[i] == "??:0:0" {
			continue // padding, to which DWARF's last row stretches, or a wrapper without DWARF
		}
		var got []string
		for _, frame := range frames {
			got = append(got, fmt.Sprintf("%s:%d:0", filepath.Base(frame.File), frame.Line))
		}
		want := strings.Split(answers[i], "\n")
		for j := range want {
			want[j] = filepath.Base(want[j])
		}
		require.Equal(t, want, got, "%#x", addr)
		inlined += len(frames) - 1
		require.Equal(t, frames, naming.Borrow(compressed, addr).Frames)
		bare := naming.Borrow(stripped, textOf(addr, f.Binary.Main, stripped.Binary.Main)).Frames
		require.Equal(t, []any{frames[0].Function, frames[0].Line}, []any{bare[0].Function, bare[0].Line})
	}
	assert.Greater(t, inlined, 500)
	assert.Empty(t, *warnings)

	want, err := f.Binary.Main.Data(f.Binary.Main.Section(".debug_line"))
	require.NoError(t, err)
	got, err := compressed.Binary.Main.Data(compressed.Binary.Main.Section(".debug_line"))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
