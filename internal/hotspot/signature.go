package hotspot

import (
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

// JVMTIDelay is how long a method may run before perf's JVMTI agent stamps its
// record: HotSpot tells agents from a thread of their own, which has to wait its turn.
const JVMTIDelay = 50 * time.Millisecond

// IsJVMTIName reports whether a name is a method's as that agent writes it.
func IsJVMTIName(written string) bool {
	_, _, _, ok := cutJVMTI(written)
	return ok
}

// cutJVMTI splits "Lpkg/Class;method(ARGS)RESULT", as perf's JVMTI agent writes it.
func cutJVMTI(written string) (class, method, descriptor string, ok bool) {
	class, rest, ok := strings.Cut(written, ";")
	open := strings.IndexByte(rest, '(')
	if !ok || open <= 0 || len(class) < 2 || class[0] != 'L' || strings.ContainsAny(rest[:1], ".:") ||
		!strings.Contains(rest[open:], ")") || strings.HasSuffix(rest, ")") {
		return "", "", "", false
	}
	return class[1:], rest[:open], rest[open:], true
}

// Decode gives a function the same spelling, whichever of the JVM's files it came from.
func Decode(function string) string { return decodeJVMTI(MendUTF8(function)) }

// MendUTF8 turns the JVM's modified UTF-8 (JVMS 4.4.7) into the standard kind. There NUL
// takes two bytes, and each half of a surrogate pair three. Other invalid text is returned as it is.
func MendUTF8(modified string) string {
	if utf8.ValidString(modified) {
		return modified
	}
	var units []uint16
	for text := modified; text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r != utf8.RuneError || size > 1:
			units = utf16.AppendRune(units, r)
		case strings.HasPrefix(text, "\xc0\x80"):
			units = append(units, 0)
			size = 2
		case len(text) >= 3 && text[0] == 0xed && !utf8.RuneStart(text[1]) && !utf8.RuneStart(text[2]):
			units = append(units, 0xd000|uint16(text[1]&0x3f)<<6|uint16(text[2]&0x3f))
			size = 3
		default:
			return modified
		}
		text = text[size:]
	}
	return string(utf16.Decode(units))
}

// decodeJVMTI gives a name from the agent the form that it has from HotSpot's own
// map. Any other name is returned as it is.
func decodeJVMTI(written string) string {
	class, method, descriptor, ok := cutJVMTI(written)
	if !ok {
		return written
	}
	name, ok := JavaMethod(javaClass(class), method, descriptor)
	if !ok {
		return written
	}
	_, function, _ := strings.Cut(name, " ")
	return function
}

// javaClass turns a class's name in a descriptor into what Class.getName gives. A
// hidden class, such as a lambda's, has a "." there where its name has a "/".
func javaClass(internal string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '/':
			return '.'
		case '.':
			return '/'
		}
		return r
	}, internal)
}

// JavaMethod returns a method's name as HotSpot's map has it, such as
// "int shop.Cart.total(long[])" for the descriptor "([J)I". It reports false if
// that is no method descriptor (JVMS 4.3.3).
func JavaMethod(class, method, descriptor string) (string, bool) {
	rest, ok := strings.CutPrefix(descriptor, "(")
	var params []string
	for ok && !strings.HasPrefix(rest, ")") {
		var param string
		param, rest, ok = cutJavaType(rest)
		params = append(params, param)
	}
	if !ok {
		return "", false
	}
	result, rest, ok := cutJavaType(rest[1:])
	return result + " " + class + "." + method + "(" + strings.Join(params, ", ") + ")", ok && rest == ""
}

var javaPrimitives = map[byte]string{
	'B': "byte", 'C': "char", 'D': "double", 'F': "float", 'I': "int", 'J': "long", 'S': "short", 'Z': "boolean", 'V': "void",
}

func cutJavaType(s string) (name, rest string, ok bool) {
	element := strings.TrimLeft(s, "[")
	switch {
	case element == "":
		return "", "", false
	case element[0] == 'L':
		name, rest, ok = strings.Cut(element[1:], ";")
		name = javaClass(name)
	default:
		name, ok = javaPrimitives[element[0]]
		rest = element[1:]
	}
	return name + strings.Repeat("[]", len(s)-len(element)), rest, ok
}
