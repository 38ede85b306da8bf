package names

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var legacyEscapes = map[string]string{
	"SP": "@", "BP": "*", "RF": "&", "LT": "<", "GT": ">", "LP": "(", "RP": ")", "C": ",",
}

// rustLegacy reads rustc's first scheme: a C++ nested name whose last part is
// a hash. The demangle module drops the underscore of a part like "_print".
func rustLegacy(symbol string) (string, bool) {
	rest, ok := strings.CutPrefix(symbol, "_ZN")
	if !ok || !strings.Contains(rest, "17h") {
		return "", false
	}
	out := make([]byte, 0, len(rest))
	for {
		n, digits := 0, 0
		for ; digits < len(rest) && isDigit(rest[digits]) && n <= len(rest); digits++ {
			n = n*10 + int(rest[digits]-'0')
		}
		if n == 0 || digits+n >= len(rest) {
			return "", false
		}
		part := rest[digits : digits+n]
		rest = rest[digits+n:]
		if rest[0] == 'E' {
			return string(out), len(out) > 0 && isRustHash(part) && (len(rest) == 1 || rest[1] == '.')
		}
		if len(out) > 0 {
			out = append(out, "::"...)
		}
		out, ok = appendLegacyPart(out, part)
		if !ok {
			return "", false
		}
	}
}

func isRustHash(part string) bool {
	return len(part) == 17 && part[0] == 'h' && strings.Trim(part[1:], "0123456789abcdef") == ""
}

func appendLegacyPart(out []byte, part string) ([]byte, bool) {
	if strings.HasPrefix(part, "_$") {
		part = part[1:]
	}
	for part != "" {
		switch {
		case strings.HasPrefix(part, ".."):
			out, part = append(out, "::"...), part[2:]
		case part[0] == '$':
			code, rest, closed := strings.Cut(part[1:], "$")
			text, known := legacyEscape(code)
			if !closed || !known {
				return nil, false
			}
			out, part = append(out, text...), rest
		default:
			out, part = append(out, part[0]), part[1:]
		}
	}
	return out, true
}

func legacyEscape(code string) (string, bool) {
	hex, isRune := strings.CutPrefix(code, "u")
	if !isRune {
		text, ok := legacyEscapes[code]
		return text, ok
	}
	n, err := strconv.ParseUint(hex, 16, 21)
	r := rune(n)
	return string(r), err == nil && utf8.ValidRune(r) && !unicode.IsControl(r)
}
