package perfdata

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/symbolize"
)

const script = `
function spinInJavaScript(x) { for (let i = 0; i < 1e6; i++) x = (x * 31 + i) | 0; return x }
while (process.cpuUsage().user < 400000) spinInJavaScript(1)`

func TestFreshRecordingOfNode(t *testing.T) {
	perf, node := testenv.Tool(t, "perf"), testenv.Tool(t, "node")
	record := []string{"record", "-q", "-N", "--no-bpf-event", "-k", "mono", "-e", "cpu-clock/freq=499/u"}
	out, err := exec.Command(perf, append(record, "-o", filepath.Join(t.TempDir(), "probe"), "true")...).CombinedOutput()
	testenv.Need(t, err == nil, fmt.Sprintf("perf cannot record here: %s", out))

	for _, flags := range []string{"-g", "--call-graph dwarf,32768 -z -m 128 -e page-faults:u"} {
		t.Run(flags, func(t *testing.T) {
			cmd := exec.Command(perf, slices.Concat(record, strings.Fields(flags), []string{"--", node, "--perf-prof", "-e", script})...)
			cmd.Dir = t.TempDir()
			cmd.Args = slices.Insert(cmd.Args, 2, "-o", "perf.data")
			cmd.Stderr = os.Stderr
			require.NoError(t, cmd.Run())
			r, err := Open(filepath.Join(cmd.Dir, "perf.data"), symbolize.WithWarnings(func(err error) { t.Error(err) }))
			require.NoError(t, err)
			defer func() { assert.NoError(t, r.Close()) }()
			all, through := 0, 0
			for {
				s, err := r.Next(t.Context())
				if err == io.EOF {
					break
				}
				require.NoError(t, err)
				if strings.HasPrefix(s.Event, "cpu-clock") {
					all++
					if calls(s, "node::Start") && calls(s, "spinInJavaScript") {
						through++
					}
				}
			}
			assert.Greater(t, through, all/3, "stacks through both JavaScript and C++")
		})
	}
}

func calls(s *symbolize.Sample, function string) bool {
	return slices.ContainsFunc(s.Stack, func(at symbolize.Location) bool {
		return len(at.Frames) > 0 && strings.Contains(at.Frames[0].Function, function)
	})
}
