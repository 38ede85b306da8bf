package cli

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/symbolize"
)

func TestPrintable(t *testing.T) {
	assert.Equal(t, `größe\n\x1b\x7f\u009b\u202e\xff "a\b"`, printable("größe\n\x1b\x7f\u009b\u202e\xff \"a\\b\""))
}

func FuzzEscapes(f *testing.F) {
	for c := range 256 {
		f.Add("sixteen letters."[:c%16] + string([]byte{byte(c)}) + "and then some more")
	}
	f.Fuzz(func(t *testing.T, name string) {
		text, quoted := printable(name), string(appendJSONString(nil, name))
		for _, s := range []string{text, quoted} {
			require.True(t, utf8.ValidString(s) && !strings.ContainsFunc(s, isControl), "%q", s)
		}
		var back string
		require.NoError(t, json.Unmarshal([]byte(quoted), &back))
		require.Equal(t, string([]rune(name)), back)
	})
}

func BenchmarkAnswerJSON(b *testing.B) {
	name := strings.Repeat("std::vector<int>::", 6)
	frame := symbolize.Frame{Function: name, Symbol: name, File: "/usr/include/c++/12/vector", Line: 12}
	at := &symbolize.Location{Addr: 0x401000, Result: symbolize.Result{Module: "/bin/a", Frames: []symbolize.Frame{frame, frame}}}
	b.Run("append", func(b *testing.B) {
		var out []byte
		for b.Loop() {
			out = appendAnswerJSON(out[:0], at)
		}
	})
	b.Run("encoding-json", func(b *testing.B) {
		e := json.NewEncoder(io.Discard)
		for b.Loop() {
			_ = e.Encode(at.Frames)
		}
	})
}
