package names

import (
	"strconv"
	"strings"
)

// fullName is a name, with what the rest of a function's mangling depends on.
type fullName struct {
	part
	structor  bool // a constructor or destructor
	templated bool
	// args counts the template arguments that end it. They lie just past the end
	// of plainDecoder.open.
	args int
}

// name reads the name of the function itself, or else of a class or an enum. It
// leaves remembering the whole of it to the caller.
func (d *plainDecoder) name(function bool) (n fullName, ok bool) {
	n.start = len(d.out)
	switch {
	case function && d.take("NK") || d.take("N"):
		ok = d.nested(&n, function)
	case d.take("St"):
		d.print("std::")
		fallthrough
	default:
		if ok = d.unqualified(&n, function); ok && d.peek() == 'I' {
			d.remember(n.part)
			ok = d.templateArgs(&n)
		}
	}
	n.end = len(d.out)
	return n, ok
}

func (d *plainDecoder) nested(n *fullName, function bool) (ok bool) {
	switch {
	case d.take("St"):
		d.print("std::")
		fallthrough
	case d.peek() != 'S':
		ok = d.unqualified(n, function)
	default:
		n.part, ok = d.substitution()
		ok = ok && n.shape == shapeName && d.component(n, function)
	}
	for ok && !d.take("E") {
		d.remember(n.part)
		ok = d.component(n, function)
	}
	return ok
}

// component reads what follows a prefix of a nested name.
func (d *plainDecoder) component(n *fullName, function bool) bool {
	if d.peek() == 'I' {
		return !n.templated && d.templateArgs(n)
	}
	d.print("::")
	n.templated = false
	return d.unqualified(n, function)
}

func (d *plainDecoder) unqualified(n *fullName, function bool) (ok bool) {
	class := n.class
	n.class, n.structor = "", false
	switch {
	case d.take("L") || isDigit(d.peek()):
		n.class, ok = d.identifier()
		d.print(n.class)
	case !function || len(d.rest) < 2:
	case d.take("D0") || d.take("D1") || d.take("D2"):
		d.print("~")
		fallthrough
	case d.take("C1") || d.take("C2"):
		d.print(class)
		n.structor, ok = true, class != "" && d.peek() != 'B'
	default:
		operator := operators[d.rest[:2]]
		d.print("operator")
		d.print(operator)
		d.rest, ok = d.rest[2:], operator != ""
	}
	for ok && d.take("B") {
		var tag string
		tag, ok = d.identifier()
		d.out = append(append(append(d.out, "[abi:"...), tag...), ']')
	}
	return ok
}

func (d *plainDecoder) identifier() (string, bool) {
	n, err := strconv.Atoi(d.digits())
	if err != nil || n == 0 || n > len(d.rest) {
		return "", false
	}
	id := d.rest[:n]
	if d.rest = d.rest[n:]; id == "_GLOBAL__N_1" {
		return "(anonymous namespace)", true
	}
	// The library gives a meaning to other such names, and to a "$" at the end.
	return id, !strings.HasPrefix(id, "_GLOBAL_") && (isAlnum(id[n-1]) || id[n-1] == '_')
}

var operators = map[string]string{
	"nw": " new", "na": " new[]", "dl": " delete", "da": " delete[]", "cl": "()", "ix": "[]", "pt": "->",
	"ps": "+", "ng": "-", "ad": "&", "de": "*", "co": "~", "nt": "!", "pp": "++", "mm": "--",
	"pl": "+", "mi": "-", "ml": "*", "dv": "/", "rm": "%", "an": "&", "or": "|", "eo": "^", "ls": "<<", "rs": ">>",
	"pL": "+=", "mI": "-=", "mL": "*=", "dV": "/=", "rM": "%=", "aN": "&=", "oR": "|=", "eO": "^=", "lS": "<<=", "rS": ">>=",
	"aS": "=", "eq": "==", "ne": "!=", "lt": "<", "gt": ">", "le": "<=", "ge": ">=", "aa": "&&", "oo": "||",
}

// abbreviations leave class empty for the typedefs, which are spelled out before
// a constructor.
var abbreviations = [...]struct{ code, text, class string }{
	{"a", "std::allocator", "allocator"}, {"b", "std::basic_string", "basic_string"},
	{"s", "std::string", ""}, {"i", "std::istream", ""}, {"o", "std::ostream", ""}, {"d", "std::iostream", ""},
}

func (d *plainDecoder) substitution() (part, bool) {
	if d.take("S"); !isLower(d.peek()) {
		return d.repeat(d.seen, 36)
	}
	start := len(d.out)
	for _, a := range abbreviations {
		if d.take(a.code) {
			d.print(a.text)
			return part{start: start, end: len(d.out), class: a.class}, true
		}
	}
	return part{}, false
}

func (d *plainDecoder) templateArgs(n *fullName) bool {
	if d.take("I"); d.last() == '<' {
		d.print(" ")
	}
	d.print("<")
	outer := len(d.open)
	for {
		arg, ok := d.templateArg()
		if !ok {
			return false
		}
		if d.open = append(d.open, arg); d.take("E") {
			break
		}
		d.print(", ")
	}
	if d.last() == '>' {
		d.print(" ")
	}
	d.print(">")
	n.templated, n.args, d.open = true, len(d.open)-outer, d.open[:outer]
	return true
}
