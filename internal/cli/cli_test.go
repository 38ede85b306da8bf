package cli

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outcome is what a run of the command gave.
type outcome struct {
	status         int
	stdout, stderr string
}

func invoke(t testing.TB, stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	status := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// succeed returns the output of a run that must end well.
func succeed(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	got := invoke(t, stdin, args...)
	require.Zero(t, got.status, got.stderr)
	return got.stdout
}

func fileWith(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func decodeLines[T any](t testing.TB, text string) (values []T) {
	for line := range strings.Lines(text) {
		var v T
		require.NoError(t, json.Unmarshal([]byte(line), &v), line)
		values = append(values, v)
	}
	return values
}

func TestExitStatus(t *testing.T) {
	perfMap := fileWith(t, "perf-1.map", "1000 10 f\n")
	for _, tc := range []struct {
		args   []string
		status int
		says   string
	}{
		{nil, 2, "no verb given"},
		{[]string{"reprot"}, 2, `unknown verb "reprot"`},
		{[]string{"report"}, 2, "symreplay report --help"},
		{[]string{"report", "--colour", "x"}, 2, "not defined: --colour"},
		{[]string{"report", "--tiers", "some", "x"}, 2, "want merged or apart"},
		{[]string{"lookup", "1000"}, 2, "exactly one source"},
		{[]string{"lookup", "--perfmap", perfMap, "main"}, 2, "hexadecimal"},
		{[]string{"lookup", "--perfmap", "-"}, 2, "give the addresses as arguments"},
		{[]string{"lookup", "--pid", "-3", "1"}, 2, "a process ID"},
		{[]string{"report", "absent"}, 1, "absent"},
		{[]string{"report", "--root", "absent", perfMap}, 1, "--root absent"},
		{[]string{"report", t.TempDir()}, 1, "a folder"},
		{[]string{"report", perfMap}, 1, "it seems to be a perf map"},
		{[]string{"script", "-"}, 1, "it seems to be an empty file"},
		{[]string{"lookup", "--elf", perfMap, "1"}, 1, "it seems to be a perf map"},
	} {
		got := invoke(t, "", tc.args...)
		assert.Equal(t, tc.status, got.status, tc.args)
		assert.Contains(t, got.stderr, tc.says)
		assert.Empty(t, got.stdout, tc.args)
	}
}

func TestEveryVerbHasHelp(t *testing.T) {
	list := succeed(t, "", "--help")
	for _, v := range verbs {
		help := succeed(t, "", v.name, "--help")
		assert.Contains(t, list, "\n  "+v.name+" ")
		assert.Contains(t, help, "Usage: symreplay "+v.name)
		assert.Equal(t, help, succeed(t, "", "help", v.name))
	}
}

func TestLookupGivesALineForEachLine(t *testing.T) {
	perfMap := fileWith(t, "perf-1.map", "1000 10 old\n1000 10 new\n1010 10 a\x1b[2J\"b\n")
	const typed = "0x1004\r\n\nnonsense\n1010\n2000"
	assert.Equal(t, `0x1004 new [ambiguous] or old
error: standard input, line 3: "nonsense": want ADDR or ADDR@TIME: a hexadecimal address, and decimal nanoseconds
0x1010 a\x1b[2J"b
0x2000 ? [not-in-jit-map]
`, succeed(t, typed, "lookup", "--perfmap", perfMap))

	answers := decodeLines[map[string]any](t, succeed(t, typed, "lookup", "--perfmap", perfMap, "--json"))
	require.Len(t, answers, 4)
	assert.Equal(t, map[string]any{
		"addr": "0x1004", "module": perfMap, "flags": []any{"ambiguous"}, "candidates": []any{"old"},
		"frames": []any{map[string]any{"function": "new", "symbol": "new"}},
	}, answers[0])
	assert.Contains(t, answers[1]["error"], "line 3")
	assert.Equal(t, map[string]any{
		"addr": "0x2000", "module": perfMap, "flags": []any{}, "candidates": []any{}, "frames": []any{}, "reason": "not-in-jit-map",
	}, answers[3])

	assert.Equal(t, "0x1010 f\n", succeed(t, "1000 10 f\n", "lookup", "1010", "--return", "--perfmap", "-"))
}

func TestLookupAnswersBeforeTheNextQuestion(t *testing.T) {
	args := []string{"lookup", "--perfmap", fileWith(t, "perf-1.map", "0 10 f\n")}
	stdin, ask := io.Pipe()
	answers, stdout := io.Pipe()
	status := make(chan int)
	go func() { status <- run(t.Context(), args, stdin, stdout, io.Discard) }()
	lines := bufio.NewReader(answers)
	for i := range 3 {
		fmt.Fprintln(ask, i)
		line, err := lines.ReadString('\n')
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprintf("%#x f\n", i), line)
	}
	require.NoError(t, ask.Close())
	assert.Zero(t, <-status)
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestOutputThatFails(t *testing.T) {
	for _, verb := range []string{"report", "script"} {
		var stderr bytes.Buffer
		assert.Zero(t, run(t.Context(), []string{verb, "-"}, strings.NewReader(smallLog), failingWriter{syscall.EPIPE}, &stderr))
		assert.Empty(t, stderr.String(), "a closed pipe ends quietly")
		assert.Equal(t, 1, run(t.Context(), []string{verb, "-"}, strings.NewReader(smallLog), failingWriter{syscall.ENOSPC}, &stderr))
		assert.Contains(t, stderr.String(), syscall.ENOSPC.Error())
	}
}

func TestARecordingFromAnywhere(t *testing.T) {
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	_, _ = z.Write([]byte(smallLog))
	require.NoError(t, z.Close())
	want := succeed(t, "", "script", fileWith(t, "any name", smallLog))
	assert.Contains(t, want, "0.000020000 ")
	assert.Contains(t, want, "\n\t0x1004 work at /app/a.js:3 ([JavaScript])\n")
	assert.Equal(t, want, succeed(t, "", "script", fileWith(t, "any name", packed.String())))
	assert.Equal(t, want, succeed(t, smallLog, "script", "-"))
	assert.Equal(t, want, succeed(t, packed.String(), "script", "-"))
}
