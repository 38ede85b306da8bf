package names

import (
	"math"
	"strconv"
	"strings"
)

// Back references can nest without end and print nothing, so both the depth and
// the number of steps are bounded.
const (
	maxRustDepth = 500
	maxRustSteps = 1 << 17
)

// A v0 reads one symbol of Rust's "v0" scheme (RFC 2603) and prints it as
// rustc's backtraces do. The demangle module misreads a name in which the
// length 0 is followed by a digit, as in every nested closure, and back
// references are byte offsets, so its input cannot be mended either.
type v0 struct {
	in        string // after "_R"
	pos       int
	out       []byte
	mute      int // while positive, text is parsed but not printed
	lifetimes uint64
	depth     int
	steps     int
	failed    bool
}

func rustV0(symbol string) (string, bool) {
	in := symbol[len("_R"):]
	if i := strings.IndexAny(in, ".$"); i >= 0 {
		in = in[:i]
	}
	p := v0{in: in, out: make([]byte, 0, 2*len(in))}
	p.path(true)
	if p.pos < len(in) { // the instantiating crate
		p.mute++
		p.path(false)
	}
	return string(p.out), !p.failed && p.pos == len(in) && len(p.out) > 0
}

func (p *v0) next() byte {
	if p.failed || p.pos >= len(p.in) {
		p.failed = true
		return 0
	}
	p.pos++
	return p.in[p.pos-1]
}

func (p *v0) eat(c byte) bool {
	if p.failed || p.pos >= len(p.in) || p.in[p.pos] != c {
		return false
	}
	p.pos++
	return true
}

func (p *v0) print(texts ...string) {
	if p.mute > 0 {
		return
	}
	for _, s := range texts {
		p.out = append(p.out, s...)
	}
	p.failed = p.failed || len(p.out) >= maxDemangled
}

// enter counts one level of nesting. If it reports true, leave must follow.
func (p *v0) enter() bool {
	p.steps++
	p.failed = p.failed || p.depth >= maxRustDepth || p.steps > maxRustSteps
	if p.failed {
		return false
	}
	p.depth++
	return true
}

func (p *v0) leave() { p.depth-- }

func (p *v0) base62() uint64 {
	if p.eat('_') {
		return 0
	}
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	var n uint64
	for !p.eat('_') {
		d := strings.IndexByte(digits, p.next())
		if d < 0 || n > (math.MaxUint64-2-uint64(d))/62 {
			p.failed = true
			return 0
		}
		n = n*62 + uint64(d)
	}
	return n + 1
}

// tagged reads a number that is 0 when left out.
func (p *v0) tagged(tag byte) uint64 {
	if !p.eat(tag) {
		return 0
	}
	return p.base62() + 1
}

func (p *v0) identifier() string {
	encoded := p.eat('u')
	c := p.next()
	n := int(c - '0')
	for n != 0 && n <= len(p.in) && p.pos < len(p.in) && isDigit(p.in[p.pos]) {
		n = n*10 + int(p.in[p.pos]-'0')
		p.pos++
	}
	p.eat('_')
	if !isDigit(c) || n > len(p.in)-p.pos {
		p.failed = true
		return ""
	}
	id := p.in[p.pos : p.pos+n]
	p.pos += n
	if encoded {
		var ok bool
		id, ok = punycode(id)
		p.failed = p.failed || !ok
		p.steps += n
	}
	return id
}

// backref reads what an earlier position holds. The "B" has been consumed.
func (p *v0) backref(read func()) {
	at := p.pos - 1
	to := p.base62()
	p.failed = p.failed || to >= uint64(at)
	if p.failed || p.mute > 0 {
		return
	}
	resume := p.pos
	p.pos = int(to)
	read()
	p.pos = resume
}

// list reads items up to an "E", and returns how many there were.
func (p *v0) list(separator string, item func()) int {
	n := 0
	for ; !p.failed && !p.eat('E'); n++ {
		if n > 0 {
			p.print(separator)
		}
		item()
	}
	return n
}

// path reads a path; in a value, generic arguments take a turbofish.
func (p *v0) path(inValue bool) {
	if !p.enter() {
		return
	}
	defer p.leave()
	switch tag := p.next(); tag {
	case 'C':
		p.tagged('s')
		p.print(p.identifier())
	case 'N':
		p.nested(inValue)
	case 'M', 'X', 'Y':
		p.impl(tag)
	case 'I':
		p.path(inValue)
		if inValue {
			p.print("::")
		}
		p.print("<")
		p.list(", ", p.genericArg)
		p.print(">")
	case 'B':
		p.backref(func() { p.path(inValue) })
	default:
		p.failed = true
	}
}

func (p *v0) nested(inValue bool) {
	namespace := p.next()
	p.path(inValue)
	index := p.tagged('s')
	name := p.identifier()
	switch {
	case isUpper(namespace):
		kind := string(rune(namespace))
		switch namespace {
		case 'C':
			kind = "closure"
		case 'S':
			kind = "shim"
		}
		p.print("::{", kind)
		if name != "" {
			p.print(":", name)
		}
		p.print("#", strconv.FormatUint(index, 10), "}")
	case !isLower(namespace):
		p.failed = true
	case name != "":
		p.print("::", name)
	}
}

func (p *v0) impl(tag byte) {
	if tag != 'Y' { // where the impl block stands is not shown
		p.tagged('s')
		p.mute++
		p.path(false)
		p.mute--
	}
	p.print("<")
	p.typ()
	if tag != 'M' {
		p.print(" as ")
		p.path(false)
	}
	p.print(">")
}

func (p *v0) genericArg() {
	switch {
	case p.eat('L'):
		p.lifetime(p.base62())
	case p.eat('K'):
		p.constant(false)
	default:
		p.typ()
	}
}
