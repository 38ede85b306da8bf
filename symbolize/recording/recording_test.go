package recording_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/pprof"
	"github.com/symreplay/symreplay/symbolize/recording"
)

const demo = "../../internal/cli/demo/recording"

func ExampleOpen() {
	rec, err := recording.Open(demo+"/perf.data.gz", symbolize.WithRoot(demo))
	if err != nil {
		log.Fatal(err)
	}
	defer rec.Close()
	sample, err := rec.Next(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rec.Summary().Format, sample.Thread)
	// Output: perf.data vm
}

// v8Log has one function, and a tick in it at each of the times.
func v8Log(function string, times ...int) string {
	content := "v8-version,11,3,244,8,0\ncode-creation,JS,10,1,0x1000,64," + function + " /app.js:1:1,0x9000,~\n"
	for _, t := range times {
		content += fmt.Sprintf("tick,0x1004,%d,0,0x0,0\n", t)
	}
	return content
}

func write(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestTheContentDecidesTheFormat(t *testing.T) {
	logged, err := recording.NewReader("perf.data", strings.NewReader(v8Log("f", 5)))
	require.NoError(t, err)
	assert.Equal(t, symbolize.FormatV8Log, logged.Summary().Format)
	var profile pprof.Profile
	var packed bytes.Buffer
	require.NoError(t, profile.AddAll(t.Context(), logged))
	require.NoError(t, profile.Write(&packed))
	require.NoError(t, logged.Close())

	rec, err := recording.Open(write(t, "v8.log", packed.String()))
	require.NoError(t, err)
	assert.Equal(t, symbolize.FormatPprof, rec.Summary().Format)
	assert.NoError(t, rec.Close())
	assert.NoError(t, rec.Close())
}

func TestWhatIsNoRecording(t *testing.T) {
	for path, want := range map[string]error{write(t, "x", "1000 10 f\n"): symbolize.ErrFormat, "absent": fs.ErrNotExist, t.TempDir(): nil} {
		rec, err := recording.Open(path)
		assert.True(t, rec == nil, path)
		require.ErrorContains(t, err, path)
		if want != nil {
			assert.ErrorIs(t, err, want)
		}
	}
}

func TestOpenAllKeepsEachLogsOwnCode(t *testing.T) {
	main, worker := write(t, "main.log", v8Log("f", 10, 40)), write(t, "worker.log", v8Log("g", 20, 30, 50)+"nonsense\n")
	rec, err := recording.OpenAll([]string{main, worker})
	require.NoError(t, err)
	var got []string
	for {
		s, err := rec.Next(t.Context())
		if err == io.EOF {
			break
		}
		require.NoError(t, err)
		got = append(got, s.Thread+" "+s.Stack[0].Frames[0].Function)
	}
	assert.Equal(t, []string{"main.log f", "worker.log g", "worker.log g", "main.log f", "worker.log g"}, got)
	assert.Len(t, rec.Summary().Events, 1)
	assert.EqualValues(t, 1, rec.Summary().Skipped)
	require.NoError(t, rec.Close())
	_, err = rec.Next(t.Context())
	assert.ErrorIs(t, err, fs.ErrClosed)

	for says, paths := range map[string][]string{"given twice": {main, main}, "different formats": {main, demo + "/perf.data.gz"}, "no recording": nil} {
		_, err := recording.OpenAll(paths)
		assert.ErrorContains(t, err, says)
	}
}
