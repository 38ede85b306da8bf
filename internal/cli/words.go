package cli

import (
	"math/bits"

	"github.com/symreplay/symreplay/internal/text"
)

// Short names for what every verb prints with.

func printable(s string) string                  { return text.Printable(s) }
func appendPrintable(b []byte, s string) []byte  { return text.AppendPrintable(b, s) }
func appendJSONString(b []byte, s string) []byte { return text.AppendJSON(b, s) }
func count(n int64) string                       { return text.Count(n) }
func plural(n int64, noun string) string         { return text.Plural(n, noun) }
func percent(part, whole int64) string           { return text.Percent(part, whole) }
func baseName(path string) string                { return text.BaseName(path) }

// appendHex appends an address as 0x and hexadecimal digits.
func appendHex(b []byte, addr uint64) []byte {
	var text [18]byte
	n := 2 + max(bits.Len64(addr)+3, 4)/4
	text[0], text[1] = '0', 'x'
	for i := n - 1; i >= 2; i, addr = i-1, addr>>4 {
		text[i] = "0123456789abcdef"[addr&15]
	}
	return append(b, text[:n]...)
}

func hexString(addr uint64) string { return string(appendHex(nil, addr)) }
