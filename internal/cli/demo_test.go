package cli

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDemo(t *testing.T) {
	output := func(args ...string) []byte {
		var stdout, stderr bytes.Buffer
		require.Zero(t, run(t.Context(), args, nil, &stdout, &stderr))
		assert.Empty(t, stderr.String())
		return stdout.Bytes()
	}
	dir := filepath.Join(t.TempDir(), "saved")
	var report struct {
		Samples       int
		Missed, Stops map[string]int
	}
	text := output("demo", "--json", "--save", dir)
	require.NoError(t, json.Unmarshal(text, &report))
	assert.Equal(t, []string{"not-in-jit-map"}, slices.Collect(maps.Keys(report.Missed)))
	assert.Equal(t, map[string]int{"end": report.Samples}, report.Stops)
	assert.JSONEq(t, string(text), string(output("report", "--json", "--root", dir, filepath.Join(dir, "perf.data.gz"))))

	page := string(output("demo"))
	for _, want := range []string{"render_page", "escape_html", "checksum", "size-inferred", "Folded: 6.2% in inlined code"} {
		assert.Contains(t, page, want)
	}
	assert.NotContains(t, page, "hash_step")
	assert.Contains(t, string(output("demo", "--fold", "none")), "hash_step")
	assert.Contains(t, string(output("demo", "--html", "-")), "<title>demo - symreplay</title>")
}
