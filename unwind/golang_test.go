package unwind_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/internal/testsupport/unwindtest"
	"github.com/symreplay/symreplay/unwind"
)

// TestGoBinaries builds its program anew, since what matters is what the current
// toolchain writes.
func TestGoBinaries(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("runs Linux programs")
	}
	for arch, qemu := range map[string]string{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"} {
		for name, ldflags := range map[string]string{"with DWARF": "", "stripped": "-s -w"} {
			t.Run(arch+" "+name, func(t *testing.T) {
				command := []string{filepath.Join(t.TempDir(), "gosnap")}
				if arch != runtime.GOARCH {
					command = append([]string{testenv.Tool(t, qemu)}, command...)
				}
				program := command[len(command)-1]
				build := exec.Command(testenv.Tool(t, "go"), "build", "-ldflags="+ldflags, "-o", program, "./testdata/gosnap")
				build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+arch)
				for _, cmd := range []*exec.Cmd{build, exec.Command(command[0], command[1:]...)} {
					out, err := cmd.CombinedOutput()
					require.NoError(t, err, "%s", out)
				}
				set := unwindtest.Read(t, filepath.Dir(program))
				s := set.Snapshots[0]
				frames, stop := walk(set.Layout(t, true), s)
				assert.Equal(t, s.Callers, unwindtest.Addrs(frames[1:]))
				require.Equal(t, unwind.StopEnd, stop)
				assert.Equal(t, ldflags == "", frames[1].Method == unwind.MethodCFI)
			})
		}
	}
}
