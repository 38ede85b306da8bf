package text

import "strings"

// Shorten makes a name fit width characters. One that is too long loses its
// template arguments, then its parameters, then its middle.
func Shorten(name string, width int) string {
	for _, brackets := range []string{"<>", "()"} {
		if len(name) > width && strings.Contains(name, "::") {
			name = elide(name, brackets[0], brackets[1])
		}
	}
	runes := []rune(name)
	if len(runes) <= width {
		return name
	}
	tail := width / 3
	return string(runes[:width-tail-3]) + "..." + string(runes[len(runes)-tail:])
}

// elide empties the brackets that follow a name, unless they do not pair up, as
// in the name of an operator.
func elide(text string, opening, closing byte) string {
	var b []byte
	depth := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == opening && (depth > 0 || i > 0 && text[i-1] != ' ' && text[i-1] != ':'):
			depth++
		case c == closing && depth > 0:
			depth--
			if depth == 0 && text[i-1] == opening {
				b = append(b, opening, closing)
			} else if depth == 0 {
				b = append(b, opening, '.', '.', closing)
			}
		case depth == 0:
			b = append(b, c)
		}
	}
	if depth != 0 {
		return text
	}
	return string(b)
}
