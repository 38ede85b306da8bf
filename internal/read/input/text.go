package input

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var byteOrderMarks = [...]string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}

// Text returns r's content as UTF-8 without a byte-order mark. Content that has
// no mark passes through untouched.
func Text(r io.Reader) io.Reader {
	b, ok := r.(*bufio.Reader)
	if s, isStream := r.(*Stream); isStream {
		b = s.Reader
	} else if !ok {
		b = bufio.NewReader(r)
	}
	for _, mark := range byteOrderMarks {
		if startsWith(b, mark) {
			return transform.NewReader(b, unicode.BOMOverride(transform.Nop))
		}
	}
	return b
}

// TextBytes is Text for content in memory. It returns data itself if that has
// no byte-order mark.
func TextBytes(data []byte) []byte {
	for _, mark := range byteOrderMarks {
		if bytes.HasPrefix(data, []byte(mark)) {
			// The decoder replaces what it cannot read, and so never fails.
			text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
			return text
		}
	}
	return data
}
