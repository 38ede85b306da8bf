package cli

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/symreplay/symreplay/symbolize"
)

func TestJSONHasNoRawControls(t *testing.T) {
	const name, escaped = "a\u009bb\x7fc\u202ed", `a\u009bb\u007fc\u202ed`
	assert.Contains(t, succeed(t, "", "diff", "--json", fileWith(t, "a.map", "10 8 f\n"), fileWith(t, "b.map", "20 8 "+name+"\n")), escaped)
	for _, verb := range []string{"report", "script"} {
		assert.Contains(t, succeed(t, strings.ReplaceAll(smallLog, "rare", name), verb, "--json", "-"), escaped, verb)
	}
}

func BenchmarkAnswerJSON(b *testing.B) {
	name := strings.Repeat("std::vector<int>::", 6)
	frame := symbolize.Frame{Function: name, Symbol: name, File: "/usr/include/c++/12/vector", Line: 12}
	at := &symbolize.Location{Addr: 0x401000, Result: symbolize.Result{Module: "/bin/a", Frames: []symbolize.Frame{frame, frame}}}
	b.Run("append", func(b *testing.B) {
		var out []byte
		for b.Loop() {
			out = at.AppendJSON(out[:0])
		}
	})
	b.Run("encoding-json", func(b *testing.B) {
		e := json.NewEncoder(io.Discard)
		for b.Loop() {
			_ = e.Encode(at.Frames)
		}
	})
}
