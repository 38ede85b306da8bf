// Package text makes names and numbers fit to show. Whatever came from an input
// goes through it on the way to a terminal, a viewer or a JSON parser.
//
//	fmt.Println(text.Printable(name), text.Plural(n, "sample"))
package text

import (
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// Names come from strangers' files, so none reaches a terminal or a JSON parser
// raw. They are also most of the output, so plain ones are checked a word at
// a time.

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// unprintable has one of highBits set if a byte of w is not printable ASCII.
func unprintable(w uint64) uint64 { return w | (w + eachByte) | (w - ' '*eachByte) }

// isPlain reports whether s is printable ASCII and at least a word long. Its last
// word overlaps the one before, which is cheaper than going on byte by byte.
func isPlain(s string) bool {
	if len(s) < 8 {
		return false
	}
	seen := unprintable(word(s[len(s)-8:]))
	for ; len(s) > 32; s = s[32:] {
		seen |= unprintable(word(s[:8])) | unprintable(word(s[8:16])) | unprintable(word(s[16:24])) | unprintable(word(s[24:32]))
	}
	for ; len(s) > 8; s = s[8:] {
		seen |= unprintable(word(s))
	}
	return seen&highBits == 0
}

// plainPrefix returns the length of the printable ASCII that s starts with,
// stopping at the bytes a and b too.
func plainPrefix(s string, a, b byte) int {
	i, as, bs := 0, uint64(a)*eachByte, uint64(b)*eachByte
	for ; i+8 <= len(s); i += 8 {
		if w := word(s[i : i+8]); (unprintable(w)|(w^as-eachByte)|(w^bs-eachByte))&highBits != 0 {
			break
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] < 0x7f && s[i] != a && s[i] != b {
		i++
	}
	return i
}

// isControl reports whether r can move a terminal's cursor or reorder its text.
func isControl(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029'
}

// AppendPrintable appends s with control characters and stray bytes as escapes.
func AppendPrintable(b []byte, s string) []byte {
	if isPlain(s) {
		return append(b, s...)
	}
	for {
		n := plainPrefix(s, 0, 0)
		b, s = append(b, s[:n]...), s[n:]
		if s == "" {
			return b
		}
		r, size := utf8.DecodeRuneInString(s)
		if isControl(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(s[:size])
			b = append(b, quoted[1:len(quoted)-1]...)
		} else {
			b = append(b, s[:size]...)
		}
		s = s[size:]
	}
}

// Printable returns s with control characters and stray bytes as escapes.
func Printable(s string) string {
	if plainPrefix(s, 0, 0) == len(s) {
		return s
	}
	return string(AppendPrintable(nil, s))
}

// AppendJSON appends s in quotes. Stray bytes become U+FFFD.
func AppendJSON(b []byte, s string) []byte {
	b = append(b, '"')
	for {
		n := plainPrefix(s, '"', '\\')
		b, s = append(b, s[:n]...), s[n:]
		if s == "" {
			return append(b, '"')
		}
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case isControl(r):
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = utf8.AppendRune(b, r)
		}
		s = s[size:]
	}
}

// AppendEncodedJSON appends what encoding/json wrote, without indentation, and
// escapes the control characters that it leaves raw: DEL, C1 and those of direction.
func AppendEncodedJSON(b, encoded []byte) []byte {
	for _, r := range string(encoded) {
		if r > '~' && isControl(r) {
			b = fmt.Appendf(b, `\u%04x`, r)
		} else {
			b = utf8.AppendRune(b, r)
		}
	}
	return b
}
