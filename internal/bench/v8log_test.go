//go:build linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

// BenchmarkV8Report races report against node --prof-process, on fresh logs of a
// workload that compiles and moves much code. The large one has about 100 MB, and
// takes minutes.
func BenchmarkV8Report(b *testing.B) {
	node, command := testenv.Tool(b, "node"), symreplayCommand(b)
	script := testenv.Shared(b, "recordings/v8-moves/churn.js")
	for _, c := range []struct{ name, interval, phases, ms string }{
		{"small", "1000", "36", "40"},
		{"large", "100", "420", "60"},
	} {
		b.Run(c.name, func(b *testing.B) {
			log := filepath.Join(b.TempDir(), "v8.log")
			record := exec.Command(node, "--prof", "--prof-sampling-interval="+c.interval, "--no-logfile-per-isolate",
				"--logfile="+log, "--expose-gc", "--compact-on-every-full-gc", script, c.phases, c.ms, "5")
			if out, err := record.CombinedOutput(); err != nil {
				b.Fatalf("%v: %s", err, out)
			}
			raceCommands(b, "", []string{command, "report", log}, []string{node, "--no-warnings", "--prof-process", log})
			if info, err := os.Stat(log); err == nil {
				b.ReportMetric(float64(info.Size())/1e6, "log-MB")
			}
		})
	}
}
