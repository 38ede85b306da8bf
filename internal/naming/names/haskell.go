package names

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// haskellEntries lists the suffixes that GHC puts on code, longest first, with
// what is shown in their place.
var haskellEntries = [...]struct{ suffix, shown string }{
	{"_con_info", " (constructor)"},
	{"_con_entry", " (constructor)"},
	{"_info", ""},
	{"_entry", ""},
	{"_slow", " (slow entry)"},
}

// Haskell reads symbol as one of GHC's: "base_GHCziBase_map_info" is
// "GHC.Base.map". The name is empty if symbol cannot be one. sure is false if
// it could as well be a C name, as "Queue_push_info" could; only the rest of
// the file can decide that.
func Haskell(symbol string) (name string, sure bool) {
	// The runtime's primitives end in "#", and all its other names are plain C.
	primitive := strings.HasPrefix(symbol, "stg_") && (strings.HasSuffix(symbol, "zh") || strings.Contains(symbol, "zh_"))
	if primitive || strings.HasPrefix(symbol, "ghczuwrapperZC") || strings.HasPrefix(symbol, "stginit_export_") {
		return zDecode(symbol)
	}
	for _, entry := range &haskellEntries {
		stem, ok := strings.CutSuffix(strings.TrimSuffix(symbol, "$def"), entry.suffix)
		if !ok {
			continue
		}
		name, sure = haskellStem(stem)
		if name != "" {
			return name + entry.shown, sure
		}
	}
	return "", false
}

// haskellStem reads [package_]Module_name[_unique], or a local $name_unique.
func haskellStem(stem string) (name string, sure bool) {
	parts := strings.Split(stem, "_")
	if len(parts) == 2 && strings.HasPrefix(stem, "zdw") && isUnique(parts[1]) {
		return zDecode(stem)
	}
	if len(parts) > 2 && (!isModule(parts[0]) || !isUnique(parts[2])) {
		// A package's name may be capitalised, but then it has a version.
		pkg, ok := zDecode(parts[0])
		if !ok || isUpper(pkg[0]) && !strings.Contains(pkg, "-") {
			return "", false
		}
		parts = parts[1:]
	}
	unique := ""
	if len(parts) == 3 && isUnique(parts[2]) {
		unique, parts = "_"+parts[2], parts[:2]
	}
	if len(parts) != 2 || !isModule(parts[0]) {
		return "", false
	}
	module, _ := zDecode(parts[0])
	name, ok := zDecode(parts[1])
	if !ok || !isHaskellName(name) {
		return "", false
	}
	sure = module == "Main" || module == ":Main" || strings.Contains(module, ".") || name[0] == '$'
	return module + "." + name + unique, sure
}

// isUnique reports whether s looks like the tag of a local name, such as "s3Xa".
func isUnique(s string) bool {
	if len(s) < 3 || len(s) > 6 || strings.IndexByte("rsc", s[0]) < 0 {
		return false
	}
	return isDigit(s[1]) || strings.ToLower(s) != s
}

func isModule(encoded string) bool {
	module, ok := zDecode(encoded)
	if !ok {
		return false
	}
	for part := range strings.SplitSeq(strings.TrimPrefix(module, ":"), ".") {
		if part == "" || !isUpper(part[0]) || strings.ContainsAny(part, operatorChars) {
			return false
		}
	}
	return true
}

const operatorChars = `&|^$=><-+\/*%.:()[]`

// isHaskellName tells a decoded name from an English word with a z in it:
// "size" decodes to "si=", but only names that GHC derived, which have a "$",
// mix letters with operators.
func isHaskellName(name string) bool {
	if name == "" {
		return false
	}
	if !isAlnum(name[0]) || strings.Contains(name, "$") {
		return true
	}
	// Class dictionaries and newtype axioms are "C:Show" and "N:Age".
	if len(name) > 2 && name[1] == ':' && isUpper(name[0]) {
		name = name[2:]
	}
	return !strings.ContainsAny(name, operatorChars)
}

// The z-encoding's escapes (GHC.Utils.Encoding): the letter after z or Z, and
// what the pair stands for.
const (
	lowerEscapes, lowerPlain = "zabcdeghilmnpqrstuv", `z&|^$=>#.<-!+'\/*_%`
	upperEscapes, upperPlain = "ZLRMNC", "Z()[]:"
)

func zDecode(s string) (string, bool) {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c != 'z' && c != 'Z' {
			if !isAlnum(c) && c != '_' {
				return "", false
			}
			out = append(out, c)
			continue
		}
		text, n := zEscape(c, s[i+1:])
		if n == 0 {
			return "", false
		}
		out = append(out, text...)
		i += n
	}
	return string(out), len(out) > 0
}

// zEscape decodes what follows the letter z or Z, and says how many bytes that
// took: none if it is no escape.
func zEscape(z byte, rest string) (string, int) {
	if rest == "" {
		return "", 0
	}
	escapes, plain := lowerEscapes, lowerPlain
	if z == 'Z' {
		escapes, plain = upperEscapes, upperPlain
	}
	if i := strings.IndexByte(escapes, rest[0]); i >= 0 {
		return plain[i : i+1], 1
	}
	end := strings.IndexAny(rest, "UTH")
	if end < 0 || !isDigit(rest[0]) {
		return "", 0
	}
	if z == 'z' {
		r, err := strconv.ParseUint(rest[:end], 16, 21)
		if err != nil || rest[end] != 'U' || r < ' ' || !utf8.ValidRune(rune(r)) {
			return "", 0
		}
		return string(rune(r)), end + 1
	}
	arity, err := strconv.ParseUint(rest[:end], 10, 7)
	if err != nil || rest[end] == 'U' {
		return "", 0
	}
	commas := strings.Repeat(",", max(int(arity)-1, 0))
	if rest[end] == 'H' {
		return "(#" + commas + "#)", end + 1
	}
	return "(" + commas + ")", end + 1
}
