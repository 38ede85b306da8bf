package backendtest

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

const insideVariable = "SYMREPLAY_TEST_IN_NETNS"

// Isolated runs body, which must be the whole of a top-level test, in a network
// namespace. Every port is free there.
func Isolated(t *testing.T, body func()) {
	testenv.Tool(t, "debuginfod")
	if os.Getenv(insideVariable) != "" {
		raiseLoopback(t)
		body()
		return
	}
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.timeout=5m", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	cmd.Env = append(os.Environ(), insideVariable+"=1", "DEBUGINFOD_URLS=")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	out, err := cmd.CombinedOutput()
	testenv.Need(t, cmd.ProcessState != nil, "the right to make a network namespace")
	require.NoError(t, err, "%s", out)
	testenv.Need(t, regexp.MustCompile(`(?m)^--- PASS`).Match(out), "what the test skipped for:\n"+string(out))
	t.Logf("%s", out)
}

func raiseLoopback(t *testing.T) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	defer unix.Close(fd)
	req, err := unix.NewIfreq("lo")
	require.NoError(t, err)
	req.SetUint16(unix.IFF_UP)
	testenv.Need(t, unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, req) == nil, "the right to set up a network namespace")
}

// Start serves the files in dir until the test ends, and returns the URL once
// all are indexed. It is for use inside Isolated.
func Start(t *testing.T, dir string) string {
	require.NotEmpty(t, os.Getenv(insideVariable), "Start is for use inside Isolated")
	const url = "http://127.0.0.1:8002"
	home := t.TempDir()
	cmd := exec.Command(testenv.Tool(t, "debuginfod"), "-F", "-p", "8002", "-c", "1", "-d", filepath.Join(home, "index"), dir)
	cmd.Env = []string{"HOME=" + home} // without DEBUGINFOD_URLS, it asks no other server
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: unix.SIGKILL}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // reports the kill
	})
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	scanned := regexp.MustCompile(fmt.Sprintf(`(?m)^scanned_files_total\{source="file"\} %d$`, len(entries)))
	idle := regexp.MustCompile(`(?m)^thread_busy\{role="scan"\} 0$`)
	require.Eventually(t, func() bool {
		resp, err := http.Get(url + "/metrics")
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		metrics, err := io.ReadAll(resp.Body)
		return err == nil && scanned.Match(metrics) && idle.Match(metrics)
	}, time.Minute, 20*time.Millisecond, "debuginfod has not indexed %s", dir)
	return url
}
