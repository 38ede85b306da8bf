package cli

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

const twoTicks = `v8-version,11,3,244,8,0
code-creation,JS,10,1,0x1000,64,main /app.js:9:14,0x9000,~
code-creation,JS,13,2,0x2000,64,a;b /app.js:1:15,0x9100,*
tick,0x2010,1000,0,0x0,0,0x1008
tick,0x2080,2000,0,0x0,0,0x1008
`

func TestConvertToFoldedAndThroughPprof(t *testing.T) {
	const want = "main;[not-in-jit-map] 1\nmain;a:b 1\n"
	assert.Equal(t, want, succeed(t, twoTicks, "convert", "--to", "folded", "-"))
	assert.Contains(t, succeed(t, twoTicks, "convert", "--to", "folded", "--tiers", "apart", "-"), "main (interpreted);a:b (turbofan) 1\n")

	profile := filepath.Join(t.TempDir(), "cpu.pb.gz")
	succeed(t, twoTicks, "convert", "--to", "pprof", "-o", profile, "-")
	succeed(t, "", "convert", "--to", "pprof", "-o", profile, profile)
	assert.Equal(t, want, succeed(t, "", "convert", "--to", "folded", profile))
}

func TestConvertNeverLeavesHalfAFile(t *testing.T) {
	log, old := fileWith(t, "v8.log", twoTicks), fileWith(t, "out", "old")
	status := func(ctx context.Context, args ...string) (int, string) {
		var out bytes.Buffer
		return run(ctx, append([]string{"convert"}, args...), strings.NewReader("junk"), &out, &out), out.String()
	}
	for _, c := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{"--to", "pprof", "-o", old, "-"}, 1, "not a recording"},
		{[]string{"--to", "svg", "-o", old, log}, 2, "--to html, pprof, folded or perf-script"},
		{[]string{"--to", "folded", "-o", log, log}, 2, "would overwrite the recording"},
		{[]string{"--to", "folded", "-o", filepath.Dir(old), log}, 1, "it is a folder"},
		{[]string{"--to", "folded", "-o", old + ".d/out", log}, 1, "writing " + old + ".d/out"},
	} {
		got, said := status(t.Context(), c.args...)
		assert.Equal(t, c.status, got, c.args)
		assert.Contains(t, said, c.says)
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, writeWhole(interrupted, old, []byte("new")), context.Canceled)

	content, err := os.ReadFile(old)
	require.NoError(t, err)
	assert.Equal(t, "old", string(content))
	left, err := filepath.Glob(filepath.Join(filepath.Dir(old), ".*"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestConvertWritesThroughLinksAndDevices(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/full")
	}
	assert.EqualError(t, writeWhole(t.Context(), "/dev/full", []byte("x")), "writing /dev/full: no space left on device")
	target := fileWith(t, "target", "old")
	require.NoError(t, os.Chmod(target, 0o640))
	require.NoError(t, os.Symlink(target, target+".link"))
	require.NoError(t, writeWhole(t.Context(), target+".link", []byte("three")))
	info, err := os.Lstat(target)
	require.NoError(t, err)
	assert.Equal(t, []any{int64(5), os.FileMode(0o640)}, []any{info.Size(), info.Mode()})
}

func goToolPprof(t *testing.T, args ...string) string {
	cmd := exec.Command(testenv.Tool(t, "go"), append([]string{"tool", "pprof"}, args...)...)
	cmd.Env = append(os.Environ(), "GOARCH=")
	out, err := cmd.Output()
	require.NoError(t, err)
	return string(out)
}

var (
	topRow    = regexp.MustCompile(`(?m)^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*?)(?: \((?:partial-)?inline\))?$`)
	flagsMark = regexp.MustCompile(` \[[a-z,-]+\]$`)
	listRow   = regexp.MustCompile(`(?m)^ +(\d+) +\d+ +(\d+):`)
)

func TestGoToolPprofAgreesWithReport(t *testing.T) {
	for name, c := range map[string]struct{ folder, file string }{
		"perf": {"recordings/native-dwarf", "perf.data.gz"},
		"JIT":  {"recordings/tinyjit", "perf.data.gz"},
		"V8":   {"recordings/v8-moves", "node20-damaged/v8.log.gz"},
	} {
		t.Run(name, func(t *testing.T) {
			folder, profile := testenv.Shared(t, c.folder), filepath.Join(t.TempDir(), "cpu.pb.gz")
			input := []string{"--root", folder + "/root", folder + "/" + c.file}
			succeed(t, "", append([]string{"convert", "--to", "pprof", "-o", profile}, input...)...)
			report := decodeLines[reportJSON](t, succeed(t, "", append([]string{"report", "--json"}, input...)...))[0]

			self, total, rows := map[string]int64{}, map[string]int64{}, map[string]int{}
			for _, f := range report.Functions {
				if f.Function == "<anonymous>" {
					f.Function += " " + f.File[strings.LastIndexByte(f.File, '/')+1:] + ":" + strconv.Itoa(f.Line)
				}
				self[f.Function] += f.Self
				total[f.Function] = f.Total
				rows[f.Function]++
			}
			for reason, n := range report.Missed {
				self["["+string(reason)] = n
			}
			for _, row := range topRow.FindAllStringSubmatch(goToolPprof(t, "-top", "-nodefraction=0", "-nodecount=0", profile), -1) {
				flat, _ := strconv.ParseInt(row[1], 10, 64)
				function := flagsMark.ReplaceAllString(row[3], "")
				if strings.HasPrefix(function, "[") {
					function = regexp.MustCompile(`^\[[a-z-]+`).FindString(function)
				} else if rows[function] == 1 && function == row[3] && flat == self[function] && flat > 0 {
					assert.Equal(t, strconv.FormatInt(total[function], 10), row[2], "total of %s", function)
				}
				self[function] -= flat
			}
			for function, difference := range self {
				assert.Zero(t, difference, function)
			}
		})
	}
}

func TestGoToolPprofListsTheLinesOfScript(t *testing.T) {
	folder, profile := testenv.Shared(t, "recordings/native-dwarf"), filepath.Join(t.TempDir(), "cpu.pb.gz")
	input := []string{"--root", folder + "/root", folder + "/perf.data.gz"}
	succeed(t, "", append([]string{"convert", "--to", "pprof", "-o", profile}, input...)...)
	type sample struct {
		Stack []struct {
			Frames []struct {
				Function, File string
				Line           int
			}
		}
	}
	byFunction, hottest, source := map[string]map[string]int{}, "", ""
	counts := map[string]int{}
	for _, s := range decodeLines[sample](t, succeed(t, "", append([]string{"script", "--json"}, input...)...)) {
		if frames := s.Stack[0].Frames; len(frames) > 0 && filepath.Base(frames[0].File) == "app.cc" {
			f := frames[0]
			if byFunction[f.Function] == nil {
				byFunction[f.Function] = map[string]int{}
			}
			byFunction[f.Function][strconv.Itoa(f.Line)]++
			counts[f.Function]++
			if counts[f.Function] > counts[hottest] {
				hottest, source = f.Function, f.File
			}
		}
	}
	require.NotEmpty(t, hottest)

	listed := map[string]int{}
	list := goToolPprof(t, "-list", "^"+regexp.QuoteMeta(hottest)+"$", "-trim_path", filepath.Dir(source), "-source_path", folder, profile)
	for _, row := range listRow.FindAllStringSubmatch(list, -1) {
		n, _ := strconv.Atoi(row[1])
		listed[row[2]] += n
	}
	assert.Equal(t, byFunction[hottest], listed, list)
}
