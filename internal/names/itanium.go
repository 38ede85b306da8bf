package names

import (
	"strings"
	"sync"

	"github.com/ianlancetaylor/demangle"
)

// itanium decodes a C++ name (Itanium C++ ABI, section 5.1).
func itanium(symbol string) (string, bool) {
	if name, ok := plainItanium(symbol); ok {
		return name, true
	}
	return anyItanium(symbol)
}

func anyItanium(symbol string) (string, bool) {
	name, err := demangle.ToString(symbol, demangle.NoClones, demangle.NoRust, demangle.MaxLength(maxDemangledLog2))
	// At the limit the library cuts the name short without saying so.
	return name, err == nil && name != "" && len(name) < maxDemangled
}

// A plainDecoder gives the library's text for the names that can be printed in
// one pass, which most are. It builds no tree, so it is several times as fast and
// leaves no garbage: see BenchmarkItanium. Its methods report false for anything
// else, such as a lambda, a pack or an expression, and the library takes over.
type plainDecoder struct {
	rest string
	out  []byte
	// seen holds what a substitution can refer to, and args the function's own
	// template arguments. open stacks the arguments of the lists being read.
	seen, args, open []part
}

// part is a name or a type whose text is out[start:end].
type part struct {
	start, end int
	// class is the identifier that a constructor of it would have.
	class string
	shape shape
}

// shape says what can be made of a part by appending to its text.
type shape uint8

const (
	shapeName      shape = iota // anything
	shapeType                   // any type
	shapeConst                  // a pointer or a reference
	shapeClosed                 // nothing: a reference, a function or a pointer to one
	shapeValue                  // nothing, and it is no type
	shapeScattered              // its text is not in one piece
)

var plainDecoders = sync.Pool{New: func() any { return new(plainDecoder) }}

func plainItanium(symbol string) (name string, ok bool) {
	d := plainDecoders.Get().(*plainDecoder)
	*d = plainDecoder{symbol, d.out[:0], d.seen[:0], d.args[:0], d.open[:0]}
	if d.take("_Z") {
		name, ok = d.function()
	}
	plainDecoders.Put(d)
	return name, ok && len(name) < maxDemangled
}

func (d *plainDecoder) function() (string, bool) {
	isConst := strings.HasPrefix(d.rest, "NK")
	name, ok := d.name(true)
	if !ok {
		return "", false
	}
	// A template's result type is mangled after its name and printed before it.
	if name.templated {
		d.args = append(d.args, d.open[:name.args]...)
	}
	if name.templated && !name.structor {
		if result, ok := d.typ(); !ok || result.shape > shapeConst && d.last() != '&' {
			return "", false
		}
		d.print(" ")
	}
	params := len(d.out)
	if !d.parameters() || d.rest != "" && d.rest[0] != '.' {
		return "", false
	}
	if isConst {
		d.print(" const")
	}
	return string(d.out[name.end:params]) + string(d.out[:name.end]) + string(d.out[params:]), true
}

func (d *plainDecoder) parameters() bool {
	atEnd := func() bool { return d.rest == "" || d.rest[0] == 'E' || d.rest[0] == '.' }
	if d.print("("); d.take("v") {
		d.print(")")
		return atEnd()
	}
	for {
		start := len(d.out)
		if _, ok := d.typ(); !ok || string(d.out[start:]) == "void" {
			return false
		}
		if atEnd() {
			d.print(")")
			return true
		}
		d.print(", ")
	}
}

func (d *plainDecoder) peek() byte {
	if d.rest == "" {
		return 0
	}
	return d.rest[0]
}

func (d *plainDecoder) take(prefix string) bool {
	if len(d.rest) < len(prefix) || d.rest[:len(prefix)] != prefix {
		return false
	}
	d.rest = d.rest[len(prefix):]
	return true
}

func (d *plainDecoder) digits() string {
	n := 0
	for n < len(d.rest) && isDigit(d.rest[n]) {
		n++
	}
	digits := d.rest[:n]
	d.rest = d.rest[n:]
	return digits
}

func (d *plainDecoder) print(text string) { d.out = append(d.out, text...) }

func (d *plainDecoder) last() byte { return d.out[len(d.out)-1] }

// remember ends p here, and lets substitutions refer to it.
func (d *plainDecoder) remember(p part) part {
	p.end = len(d.out)
	d.seen = append(d.seen, p)
	return p
}

// repeat reads an index into parts, in the given base, and prints that part again.
func (d *plainDecoder) repeat(parts []part, base int) (part, bool) {
	index := 0
	if !d.take("_") {
		for ; !d.take("_"); d.rest = d.rest[1:] {
			digit := strings.IndexByte("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:base], d.peek())
			if index = index*base + digit; digit < 0 || index >= len(parts) {
				return part{}, false
			}
		}
		index++
	}
	if index >= len(parts) || parts[index].shape >= shapeValue || len(d.out) > maxDemangled {
		return part{}, false
	}
	p, start := parts[index], len(d.out)
	d.out = append(d.out, d.out[p.start:p.end]...)
	p.start, p.end = start, len(d.out)
	return p, true
}
