package text

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPrintable(t *testing.T) {
	assert.Equal(t, `größe\n\x1b\x7f\u009b\u202e\xff "a\b"`, Printable("größe\n\x1b\x7f\u009b\u202e\xff \"a\\b\""))
}

func FuzzEscapes(f *testing.F) {
	for c := range 256 {
		f.Add("sixteen letters."[:c%16] + string([]byte{byte(c)}) + "and then some more")
	}
	f.Add("\u009b\u202e\u2028")
	f.Fuzz(func(t *testing.T, name string) {
		text, quoted := Printable(name), string(AppendJSON(nil, name))
		encoded, err := json.Marshal(name)
		require.NoError(t, err)
		mended := string(AppendEncodedJSON(nil, encoded))
		require.JSONEq(t, quoted, mended)
		for _, s := range []string{text, quoted, mended} {
			require.True(t, utf8.ValidString(s) && !strings.ContainsFunc(s, isControl), "%q", s)
		}
		var back string
		require.NoError(t, json.Unmarshal([]byte(quoted), &back))
		require.Equal(t, string([]rune(name)), back)
	})
}

func TestWords(t *testing.T) {
	assert.Equal(t, []string{"0", "999", "1,000", "-123", "-1,234,567"}, []string{Count(0), Count(999), Count(1000), Count(-123), Count(-1234567)})
	assert.Equal(t, []string{"0.0%", "<0.1%", ">99.9%", "100.0%"}, []string{Percent(0, 0), Percent(1, 1e4), Percent(9999, 1e4), Percent(3, 3)})
}
