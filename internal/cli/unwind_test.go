package cli

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const unwindSets = "../../unwind/testdata/"

type unwound struct {
	Callers, Methods           []string
	Flags                      [][]string
	Stop, Error, Reason, Cause string
}

// firstSnapshots returns a set's first lines, which come before its JIT runs.
func firstSnapshots(t *testing.T, set string, n int) string {
	packed, err := os.ReadFile(unwindSets + set + "/samples.jsonl.gz")
	require.NoError(t, err)
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	text, err := io.ReadAll(zip)
	require.NoError(t, err)
	return strings.Join(strings.SplitAfter(string(text), "\n")[:n], "")
}

func TestUnwindVerb(t *testing.T) {
	for _, set := range []string{"cpu64/amd64-gcc", "cpu64/arm64-clang-pac", "arm32/gcc-thumb", "x86/386-gcc"} {
		input := firstSnapshots(t, set, 200)
		got := decodeLines[unwound](t, succeed(t, input, "unwind", "--json", unwindSets+set+"/set.json"))
		require.Len(t, got, 200)
		for i, want := range decodeLines[unwound](t, input) {
			require.Equal(t, want.Callers, got[i].Callers, "%s, line %d", set, i+1)
			require.Len(t, got[i].Methods, len(want.Callers))
			require.NotEmpty(t, got[i].Stop)
		}
	}
}

func TestUnwindVerbNamesFrames(t *testing.T) {
	out := succeed(t, firstSnapshots(t, "cpu64/amd64-gcc", 1), "unwind", unwindSets+"cpu64/amd64-gcc/set.json")
	assert.Regexp(t, `^ +0x\w+ +main\n +0x\w+ cfi +_start\n +stop: end\n\n$`, out)
}

func TestUnwindVerbReadsTextAsSaved(t *testing.T) {
	args, clean := []string{"unwind", "--json", unwindSets + "cpu64/amd64-gcc/set.json"}, firstSnapshots(t, "cpu64/amd64-gcc", 3)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err = zip.Write([]byte(clean))
	require.NoError(t, err)
	require.NoError(t, zip.Close())
	for _, input := range []string{
		strings.ReplaceAll(clean, "\n", "\r\n\t\r\n"), "\ufeff" + clean, strings.TrimSpace(clean), wide, packed.String(),
		strings.ReplaceAll(clean, `"0x`, `"0X`),
	} {
		assert.Equal(t, succeed(t, clean, args...), succeed(t, input, args...))
	}
}

func TestUnwindVerbAnswersEveryBadLine(t *testing.T) {
	lines := []string{`{"pc":`, `[]`, `{"pc":"0x1"}`, `{"pc":"xyz","sp":"0"}`, `{"pc":1,"sp":"0"}`, `{"pc":"1","sp":"0","stack":"!"}`}
	causes := []string{"unexpected end", "want an object", `want "pc" and "sp"`, `"xyz" is not a hexadecimal`, `"pc" cannot be a JSON number`, "base64"}
	input := strings.Join(lines, "\n") + "\n" + `{"pc":"1","sp":"0","regs":[null]}`
	got := decodeLines[unwound](t, succeed(t, input, "unwind", "--json", unwindSets+"cpu64/amd64-gcc/set.json"))
	require.Len(t, got, len(lines)+1)
	for i, cause := range causes {
		assert.Contains(t, got[i].Error, cause)
		assert.Contains(t, got[i].Error, "standard input, line ")
	}
	assert.Equal(t, unwound{Callers: []string{}, Methods: []string{}, Flags: [][]string{}, Stop: "unmapped"}, got[len(lines)])
}

func TestUnwindVerbRefusesABadSet(t *testing.T) {
	prog, err := filepath.Abs(unwindSets + "cpu64/amd64-gcc/prog")
	require.NoError(t, err)
	module := func(arch, file string) string {
		return `{"arch":"` + arch + `","modules":[{"file":"` + filepath.ToSlash(file) + `","start":"400000","end":"401000"}]}`
	}
	for want, set := range map[string]string{
		"not a set of mappings":         "400000-401000 r-xp",
		"want amd64, 386, arm64 or arm": module("mips", prog),
		"lists no mappings":             `{"arch":"arm"}`,
		`want a "start" below`:          `{"arch":"arm","modules":[{"start":"2","end":"1"}]}`,
	} {
		path := fileWith(t, "set.json", set)
		got := invoke(t, "", "unwind", path)
		assert.Equal(t, 1, got.status, want)
		assert.Contains(t, got.stderr, want)
		assert.Contains(t, got.stderr, path)
	}
	assert.Equal(t, 2, invoke(t, "", "unwind").status)
}

func TestUnwindVerbGoesOnWithoutAModule(t *testing.T) {
	folder, err := filepath.Abs(unwindSets + "cpu64")
	require.NoError(t, err)
	listed, err := os.ReadFile(filepath.Join(folder, "amd64-gcc/set.json"))
	require.NoError(t, err)
	good := firstSnapshots(t, "cpu64/amd64-gcc", 1)
	input := `{"pc":"0x7000010","sp":"0x1000"}` + "\n" + good
	for file, want := range map[string][2]string{
		"absent":               {"no-file", "absent"},
		"amd64-gcc/set.json":   {"bad-file", "set.json"},
		"arm64-clang-pac/prog": {"wrong-build", "EM_AARCH64, but the set is for amd64"},
	} {
		at := func(name string) string { return strconv.Quote(filepath.Join(folder, name)) }
		path := fileWith(t, "set.json", strings.NewReplacer(
			`"prog"`, at("amd64-gcc/prog"), `[`, `[{"file":`+at(file)+`,"start":"7000000","end":"7001000"},`).Replace(string(listed)))
		got := invoke(t, input, "unwind", "--json", path)
		require.Zero(t, got.status, got.stderr)
		assert.Contains(t, got.stderr, "warning: "+path+", module 1: ")
		answers := decodeLines[unwound](t, got.stdout)
		require.Len(t, answers, 2)
		assert.Equal(t, "no-info", answers[0].Stop)
		assert.Equal(t, want[0], answers[0].Reason)
		assert.Contains(t, answers[0].Cause, want[1])
		assert.Equal(t, decodeLines[unwound](t, good)[0].Callers, answers[1].Callers)
		assert.Empty(t, answers[1].Reason)
		assert.Contains(t, invoke(t, input, "unwind", path).stdout, "? ["+want[0]+"]")
	}
}
