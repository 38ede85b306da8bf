//go:build linux && (amd64 || arm64)

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/perfdata"
)

// A stint is one line of the program's output.
type stint struct {
	from, to symbolize.Time
	addr     uint64
	name     string
}

func stintsOf(t *testing.T, output string) (stints []stint) {
	for line := range strings.Lines(output) {
		var s stint
		_, err := fmt.Sscan(line, &s.from, &s.to, &s.addr, &s.name)
		require.NoError(t, err)
		stints = append(stints, s)
	}
	require.Len(t, stints, 2*rounds)
	return stints
}

func TestAnnouncesWhatItRuns(t *testing.T) {
	var out bytes.Buffer
	dir := t.TempDir()
	require.NoError(t, run(&out, dir, time.Millisecond))
	dump, err := symbolize.OpenJitdump(fmt.Sprintf("%s/jit-%d.dump", dir, os.Getpid()))
	require.NoError(t, err)
	defer dump.Close()
	perfMap, err := symbolize.OpenPerfMap(fmt.Sprintf("%s/perf-%d.map", dir, os.Getpid()))
	require.NoError(t, err)
	defer perfMap.Close()

	for i, s := range stintsOf(t, out.String()) {
		q := symbolize.Query{Addr: s.addr + uint64(len(loopCode)), Time: s.from}
		res, err := dump.Lookup(t.Context(), q)
		require.NoError(t, err)
		assert.Equal(t, []symbolize.Frame{{Function: s.name, Symbol: s.name, File: s.name + ".count", Line: 2, Start: s.addr}}, res.Frames)

		res, err = perfMap.Lookup(t.Context(), q)
		require.NoError(t, err)
		assert.Equal(t, i%2 == 0, res.Flags == symbolize.FlagAmbiguous, "only the bottom slot is reused")
		assert.Contains(t, append([]string{res.Frames[0].Function}, res.Candidates...), s.name)
	}
}

func TestUnderPerf(t *testing.T) {
	perf, dir := testenv.Tool(t, "perf"), t.TempDir()
	program, data := filepath.Join(dir, "jit"), filepath.Join(dir, "perf.data")
	built, err := exec.Command(testenv.Tool(t, "go"), "build", "-o", program, ".").CombinedOutput()
	require.NoError(t, err, "%s", built)
	out, err := exec.Command(perf, "record", "-N", "-e", "cpu-clock:u", "-k", "mono", "-o", data, program, "-dir", dir, "-for", "60ms").Output()
	testenv.Need(t, err == nil || len(out) > 0, fmt.Sprint("perf cannot record here: ", err))
	stints := stintsOf(t, string(out))

	recording, err := perfdata.Open(data)
	require.NoError(t, err)
	defer recording.Close()
	checked := 0
	for {
		sample, err := recording.Next(t.Context())
		if err == io.EOF {
			break
		}
		require.NoError(t, err)
		for _, s := range stints {
			if at := sample.Stack[0]; s.from <= sample.Time && sample.Time <= s.to && at.Addr-s.addr < slotSize {
				require.Len(t, at.Frames, 1)
				require.Equal(t, s.name, at.Frames[0].Function)
				require.Zero(t, at.Flags)
				checked++
			}
		}
	}
	assert.Greater(t, checked, 20)
}
