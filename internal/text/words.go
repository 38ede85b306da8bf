package text

import (
	"fmt"
	"strconv"
	"strings"
)

// Count returns n with commas between its thousands.
func Count(n int64) string {
	s := strconv.FormatInt(n, 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Plural returns a Count with its noun, which takes a plain "s".
func Plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Percent never rounds a part to nothing or to the whole.
func Percent(part, whole int64) string {
	share := 100 * float64(part) / float64(max(whole, 1))
	switch {
	case part > 0 && share < 0.05:
		return "<0.1%"
	case part < whole && share >= 99.95:
		return ">99.9%"
	}
	return fmt.Sprintf("%.1f%%", share)
}

// BaseName returns the last part of a path from any system.
func BaseName(path string) string {
	if name := path[strings.LastIndexAny(path, `/\`)+1:]; name != "" {
		return name
	}
	return path
}
