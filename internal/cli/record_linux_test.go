package cli

import (
	"archive/zip"
	"bufio"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/read/samplelog"
	"github.com/symreplay/symreplay/internal/testsupport/spin"
	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

// recorderCommand returns the record verb as a process of its own, since it handles signals.
// It works in a new folder, and must leave no temporary file.
func recorderCommand(t *testing.T, args ...string) (cmd *exec.Cmd, zip string) {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd = exec.CommandContext(t.Context(), self, append([]string{"record", "-o", "out.zip"}, args...)...)
	temp := t.TempDir()
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), cappedEnv+"=1", "TMPDIR="+temp)
	t.Cleanup(func() { assert.Empty(t, namesIn(t, temp)) })
	return cmd, filepath.Join(cmd.Dir, "out.zip")
}

func namesIn(t *testing.T, folder string) (names []string) {
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func runRecorder(t *testing.T, cmd *exec.Cmd) outcome {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		require.NoError(t, err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

type recordedSample struct {
	PID   int
	Stop  string
	Stack []struct {
		Flags  []string
		Frames []struct{ Function string }
	}
}

// wholeStacksWith counts the samples that have a function, an end, and no doubt.
func wholeStacksWith(t *testing.T, zip, function string) (n int) {
	for _, s := range decodeLines[recordedSample](t, succeed(t, "", "script", "--json", zip)) {
		has, sure := false, s.Stop == "end"
		for _, at := range s.Stack {
			sure = sure && !slices.ContainsFunc(at.Flags, func(flag string) bool { return flag != "size-inferred" })
			has = has || slices.ContainsFunc(at.Frames, func(f struct{ Function string }) bool { return strings.Contains(f.Function, function) })
		}
		if has && sure {
			n++
		}
	}
	return n
}

func TestRecordAProgramThatIsThenDeleted(t *testing.T) {
	program := spin.Build(t)
	cmd, zip := recorderCommand(t, testenv.Tool(t, "sh"), "-c", `"$0" 300 exit=7; status=$?; rm "$0"; exit $status`, program)
	got := runRecorder(t, cmd)
	assert.Equal(t, 7, got.status, got.stderr)
	assert.Equal(t, "ready\n", got.stdout, "standard output is the program's")
	assert.Contains(t, got.stderr, "main.inner")
	assert.Contains(t, got.stderr, "symreplay report out.zip\n")
	assert.Equal(t, []string{"out.zip"}, namesIn(t, cmd.Dir))
	assert.Greater(t, wholeStacksWith(t, zip, "main.inner"), 75)

	t.Chdir(cmd.Dir)
	_, next, _ := strings.Cut(got.stderr, "Next:\n")
	for line := range strings.Lines(next) {
		succeed(t, "", strings.Fields(line)[1:]...)
	}
	assert.FileExists(t, "out.html")
}

func TestRecordTellsApartProgramsAtOnePath(t *testing.T) {
	spin.Build(t)
	const source = `#include <time.h>
		volatile int sink;
		int NAME(void) { while (clock() < 100000) for (int i = 0; i < 1000000; i++) sink++; return 0; }
		int main(void) { return NAME(); }`
	for _, id := range []string{"none", "0x0123456789abcdef"} {
		// The second replaces the first, and the third overwrites the second in place.
		cmd, zip := recorderCommand(t, testenv.Tool(t, "sh"), "-c", "cp aaa x; ./x; rm x; cp bbb x; ./x; cp ccc x; ./x; rm x")
		for _, name := range []string{"aaa", "bbb", "ccc"} {
			out, err := exec.Command(testenv.Tool(t, "gcc"), "-DNAME="+name, "-Wl,--build-id="+id, "-o", filepath.Join(cmd.Dir, name), fileWith(t, "x.c", source)).CombinedOutput()
			require.NoError(t, err, "%s", out)
		}
		require.Zero(t, runRecorder(t, cmd).status)
		pids := map[string]map[int]bool{"aaa": {}, "bbb": {}, "ccc": {}}
		for _, s := range decodeLines[recordedSample](t, succeed(t, "", "script", "--json", zip)) {
			if frames := s.Stack[0].Frames; len(frames) > 0 && pids[frames[0].Function] != nil {
				pids[frames[0].Function][s.PID] = true
			}
		}
		for name, ran := range pids {
			assert.LessOrEqual(t, len(ran), 1, "%s names another program's samples", name)
		}
		assert.NotEmpty(t, pids["ccc"])
	}
}

func TestRecordKeepsNoStackMemory(t *testing.T) {
	// A shell's environment lies at the top of its stack, within each copy.
	const secret = "a-secret-that-lies-on-the-stack"
	spin.Build(t)
	cmd, zip := recorderCommand(t, testenv.Tool(t, "sh"), "-c", `i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done`)
	cmd.Env = append(cmd.Env, "SECRET="+secret)
	got := runRecorder(t, cmd)
	require.Zero(t, got.status, got.stderr)
	assert.NotContains(t, got.stderr, "copies of")
	log := plainSampleLog(t, zip)
	assert.Contains(t, log, "libc")
	assert.NotContains(t, log, secret)
}

func TestRecordARunningProcess(t *testing.T) {
	program := exec.Command(spin.Build(t), "600000")
	spin.Start(t, program)
	require.NoError(t, os.Remove(program.Path))
	cmd, zip := recorderCommand(t, "--for", "500ms", "-p", strconv.Itoa(program.Process.Pid))
	got := runRecorder(t, cmd)
	require.Zero(t, got.status, got.stderr)
	assert.Positive(t, wholeStacksWith(t, zip, "main.inner"))
	require.NoError(t, program.Process.Kill())
	assert.ErrorContains(t, program.Wait(), "killed", "it was left running")
}

func TestRecordEndsAtASignalOrAfterItsTime(t *testing.T) {
	program := spin.Build(t)
	for name, tc := range map[string]struct {
		flags  []string
		stop   func(pid int) error
		status int
	}{
		"Ctrl-C":  {stop: func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) }, status: 130},
		"SIGINT":  {stop: func(pid int) error { return syscall.Kill(pid, syscall.SIGINT) }, status: 130},
		"SIGTERM": {stop: func(pid int) error { return syscall.Kill(pid, syscall.SIGTERM) }, status: 143},
		"for":     {flags: []string{"--for", "200ms"}, stop: func(int) error { return nil }},
	} {
		t.Run(name, func(t *testing.T) {
			cmd, zip := recorderCommand(t, append(tc.flags, "--", program, "20000")...)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			spin.Start(t, cmd)
			require.NoError(t, tc.stop(cmd.Process.Pid))
			_ = cmd.Wait()
			assert.Equal(t, tc.status, cmd.ProcessState.ExitCode())
			assert.Equal(t, []string{"out.zip"}, namesIn(t, cmd.Dir))
			succeed(t, "", "report", zip)
		})
	}
}

func TestRecordLeavesTheOldZipWhenTheDiskIsFull(t *testing.T) {
	cmd, zip := recorderCommand(t, testenv.Tool(t, "sh"), "-c", `"$0" 100 && prlimit --pid $PPID --fsize=100000`, spin.Build(t))
	testenv.Tool(t, "prlimit")
	require.NoError(t, os.WriteFile(zip, []byte("old"), 0o600))
	got := runRecorder(t, cmd)
	assert.Equal(t, 1, got.status)
	assert.Contains(t, got.stderr, "writing out.zip: file too large")
	assert.Equal(t, []string{"out.zip"}, namesIn(t, cmd.Dir))
	old, err := os.ReadFile(zip)
	require.NoError(t, err)
	assert.Equal(t, "old", string(old))
}

func TestRecordGivesTheCommandItsUsualSIGPIPE(t *testing.T) {
	spin.Build(t)
	cmd, _ := recorderCommand(t, testenv.Tool(t, "sh"), "-c", "kill -PIPE $$")
	assert.Equal(t, 128+int(syscall.SIGPIPE), runRecorder(t, cmd).status)
}

func TestRecordNodeUntilCtrlC(t *testing.T) {
	spin.Build(t)
	const script = `function hot(x) { for (let i = 0; i < 1e6; i++) x = (x * 31 + i) | 0; return x }
		while (process.cpuUsage().user < 500000) hot(1)
		console.log(process.pid); setTimeout(() => {}, 600000)`
	cmd, zip := recorderCommand(t, "--", testenv.Tool(t, "node"), "-e", script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	var pid int
	_, err = fmt.Fscan(bufio.NewReader(out), &pid)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)) // node dies without flushing its jitdump
	_ = cmd.Wait()
	assert.Equal(t, []string{"out.zip"}, namesIn(t, cmd.Dir))
	assert.NoFileExists(t, fmt.Sprintf("/tmp/perf-%d.map", pid))
	assert.Greater(t, wholeStacksWith(t, zip, "hot"), 100)
}

func TestRecordRefusals(t *testing.T) {
	spin.Build(t)
	for want, args := range map[string][]string{
		"either -p PID or -- COMMAND": {"-p", "2147483647", "--", "true"},
		"-F 0: want 1 to":             {"-F", "0", "--", "true"},
		"such as 30s":                 {"--for", "30", "--", "true"},
		"no such file or directory":   {"-o", "missing/out.zip", "--", "touch", "ran"},
		"executable file not found":   {"--", "no-such-program"},
		"no such process":             {"-p", "2147483647"},
	} {
		cmd, _ := recorderCommand(t, args...)
		got := runRecorder(t, cmd)
		assert.NotZero(t, got.status)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, namesIn(t, cmd.Dir))
	}
}

// plainSampleLog returns the records of a pack's sample log, uncompressed.
func plainSampleLog(t *testing.T, path string) string {
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer archive.Close()
	entries, err := fs.Glob(archive, "recording/*/*")
	require.NoError(t, err)
	require.Len(t, entries, 1)
	log, err := fs.ReadFile(archive, entries[0])
	require.NoError(t, err)
	records, err := zstd.DecodeTo(nil, log[len(samplelog.Magic)+1:])
	require.NoError(t, err)
	return string(records)
}
