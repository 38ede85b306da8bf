package input

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func all(l *Lines) (lines []string) {
	for line, ok := l.Next(); ok; line, ok = l.Next() {
		lines = append(lines, string(line))
	}
	return lines
}

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	_, _ = z.Write(data)
	_ = z.Close()
	return b.Bytes()
}

func TestLinesHoweverSaved(t *testing.T) {
	want := []string{"10 4 é", "", strings.Repeat("long ", 30000), "last"}
	clean := strings.Join(want, "\n") + "\n"
	utf16 := func(order unicode.Endianness) string {
		s, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		require.NoError(t, err)
		return s
	}
	for name, text := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"), "BOM": "\ufeff" + clean,
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian), "unended": strings.TrimSuffix(clean, "\n"),
	} {
		for _, l := range []*Lines{LinesOf([]byte(text)), NewLines(strings.NewReader(text)), NewLines(iotest.OneByteReader(strings.NewReader(text)))} {
			assert.Equal(t, want, all(l), name)
			assert.Equal(t, name != "unended", l.Terminated(), name)
			assert.Equal(t, 4, l.Number())
			assert.NoError(t, l.Err())
		}
	}
}

func TestACarriageReturnInANameEndsNoLine(t *testing.T) {
	const text = "a\rb\nc\rd"
	for _, l := range []*Lines{LinesOf([]byte(text)), NewLines(strings.NewReader(text))} {
		assert.Equal(t, []string{"a\rb", "c\rd"}, all(l))
	}
}

func TestALineIsGivenBeforeMoreIsAwaited(t *testing.T) {
	s, err := New("typed", io.MultiReader(strings.NewReader("1\n"), readerFunc(func([]byte) (int, error) {
		t.Error("read beyond the line")
		return 0, io.EOF
	})))
	require.NoError(t, err)
	line, _ := NewLines(s).Next()
	assert.Equal(t, "1", string(line))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestLineLimit(t *testing.T) {
	l := NewLines(readerFunc(func(p []byte) (int, error) { return len(p), nil }))
	assert.Empty(t, all(l))
	assert.ErrorContains(t, l.Err(), "line 1 exceeds the limit")
}

func TestSeekable(t *testing.T) {
	content := []byte(strings.Repeat("some content\n", 1000))
	for _, stored := range [][]byte{content, gzipped(content)} {
		path := filepath.Join(t.TempDir(), "input")
		require.NoError(t, os.WriteFile(path, stored, 0o600))
		s, err := Open(path)
		require.NoError(t, err)
		assert.Equal(t, content[:4096], s.Head())
		assert.EqualValues(t, len(stored), s.Size)
		f, damage, err := s.Seekable()
		require.NoError(t, err)
		require.NoError(t, damage)
		got, err := io.ReadAll(io.NewSectionReader(f, 0, 1<<30))
		require.NoError(t, err)
		assert.Equal(t, content, got)
		assert.NoError(t, s.Close())
	}
}

func TestGzipCutAtEveryLength(t *testing.T) {
	content := []byte(strings.Repeat("some content\n", 1000))
	stored := gzipped(content)
	for n := 10; n < len(stored); n++ {
		s, err := New("cut", bytes.NewReader(stored[:n]))
		require.NoError(t, err)
		got, err := io.ReadAll(s)
		assert.True(t, Damaged(err), "%d: %v", n, err)
		assert.True(t, bytes.HasPrefix(content, got))
	}
}

func TestGzipBomb(t *testing.T) {
	s, err := New("bomb", bytes.NewReader(bytes.Repeat(gzipped(make([]byte, 16<<20)), 640)))
	require.NoError(t, err)
	n, err := io.Copy(io.Discard, s)
	assert.ErrorContains(t, err, "limit on expansion")
	assert.Less(t, n, int64(2*freeExpansion))
}

func TestDescribe(t *testing.T) {
	for head, want := range map[string]Kind{
		"":                                       Empty,
		"\x7fELF\x02":                            ELF,
		"\xca\xfe\xba\xbe\x00\x00\x00\x02":       MachO,
		"\xca\xfe\xba\xbe\x00\x00\x00\x41":       "a Java class",
		"PERFILE2h":                              PerfData,
		"DTiJ\x01":                               Jitdump,
		"\n7F00 1A f\r\n":                        PerfMap,
		"0x1000\t0x20\tvoid A.b()":               PerfMap,
		"\xef\xbb\xbfv8-version,11,3\n":          V8Log,
		"rt of a line\ntick,0x1,2,0,0x0,0\n":     V8Log,
		"ffffffff81000000 T _text\n":             Kallsyms,
		"\x0a\x04\x08\x01\x10\x02":               Pprof,
		"Dear reader,\nthis is not a profile.\n": AnyText,
		`{"nodes":[]}`:                           "JSON",
		"\x00\x00\x00\x00":                       Binary,
	} {
		assert.Equal(t, want, Describe([]byte(head)), "%q", head)
	}
}

func FuzzLines(f *testing.F) {
	f.Add([]byte("a\r\n\nb"))
	f.Add([]byte("\xff\xfea\x00\n\x00b"))
	f.Fuzz(func(t *testing.T, data []byte) {
		Describe(data)
		assert.Equal(t, all(LinesOf(data)), all(NewLines(iotest.HalfReader(bytes.NewReader(data)))))
	})
}
