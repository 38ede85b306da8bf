package names

import "strings"

var builtinTypes = [128]string{
	'v': "void", 'b': "bool", 'w': "wchar_t", 'c': "char", 'a': "signed char", 'h': "unsigned char",
	's': "short", 't': "unsigned short", 'i': "int", 'j': "unsigned int", 'l': "long", 'm': "unsigned long",
	'x': "long long", 'y': "unsigned long long", 'n': "__int128", 'o': "unsigned __int128",
	'f': "float", 'd': "double", 'e': "long double", 'g': "__float128", 'z': "...",
}

func (d *plainDecoder) typ() (p part, ok bool) {
	p.start = len(d.out)
	switch c := d.peek(); {
	case isLower(c):
		d.rest = d.rest[1:]
		d.print(builtinTypes[c])
		return part{start: p.start, end: len(d.out), shape: shapeType}, builtinTypes[c] != ""
	case d.take("PF"):
		p.shape, ok = shapeClosed, d.functionType(" (*)")
		d.remember(part{shape: shapeScattered})
	case d.take("F"):
		p.shape, ok = shapeClosed, d.functionType(" ")
	case d.take("P"):
		p.shape, ok = shapeType, d.derived("*", shapeConst)
	case d.take("R"):
		p.shape, ok = shapeClosed, d.derived("&", shapeConst)
	case d.take("O"):
		p.shape, ok = shapeClosed, d.derived("&&", shapeConst)
	case d.take("K"):
		p.shape, ok = shapeConst, d.derived(" const", shapeType)
	case d.take("T"):
		p, ok = d.repeat(d.args, 10)
		p.class, ok = "", ok && d.peek() != 'I'
	case c == 'S' && !strings.HasPrefix(d.rest, "St"):
		if p, ok = d.substitution(); !ok || d.peek() != 'I' {
			return p, ok && d.peek() != 'B'
		}
		ok = p.shape == shapeName && d.templateArgs(&fullName{})
	case c == 'S' || c == 'N' || isDigit(c):
		var n fullName
		n, ok = d.name(false)
		p = n.part
	}
	return d.remember(p), ok
}

// derived reads a type, and appends suffix if its shape is widest or before that.
func (d *plainDecoder) derived(suffix string, widest shape) bool {
	p, ok := d.typ()
	d.print(suffix)
	return ok && p.shape <= widest
}

// functionType puts the declarator between the result and the parameters.
func (d *plainDecoder) functionType(declarator string) bool {
	return d.derived(declarator, shapeConst) && d.parameters() && d.take("E")
}

func (d *plainDecoder) templateArg() (part, bool) {
	if !d.take("L") {
		return d.typ()
	}
	return part{shape: shapeValue}, d.literal() && d.take("E")
}

var literalSuffixes = map[byte]string{'i': "", 'j': "u", 'l': "l", 'm': "ul", 'x': "ll", 'y': "ull"}

func (d *plainDecoder) literal() bool {
	suffix, isInteger := literalSuffixes[d.peek()]
	switch {
	case d.take("b0"):
		d.print("false")
		return true
	case d.take("b1"):
		d.print("true")
		return true
	case isInteger:
		d.rest = d.rest[1:]
	default: // an enum's value is shown as a cast
		if d.print("("); !d.derived(")", shapeName) {
			return false
		}
	}
	if d.take("n") {
		d.print("-")
	}
	digits := d.digits()
	d.print(digits)
	d.print(suffix)
	return digits != ""
}
