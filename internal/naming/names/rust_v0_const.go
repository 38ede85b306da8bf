package names

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"
)

// constant reads a const generic. Outside another value, one that is no
// literal takes braces, as in the source.
func (p *v0) constant(inValue bool) {
	if !p.enter() {
		return
	}
	defer p.leave()
	switch tag := p.next(); {
	case tag == 'p':
		p.print("_")
	case tag == 'B':
		p.backref(func() { p.constant(inValue) })
	case strings.IndexByte("htmyojaslxnibc", tag) >= 0:
		p.scalar(tag)
	case tag == 'R' && p.eat('e'):
		p.stringLiteral()
	case inValue:
		p.compound(tag)
	default:
		p.print("{")
		p.compound(tag)
		p.print("}")
	}
}

func (p *v0) hexDigits() string {
	digits, _, closed := strings.Cut(p.in[p.pos:], "_")
	if !closed || strings.Trim(digits, "0123456789abcdef") != "" {
		p.failed = true
		return ""
	}
	p.pos += len(digits) + 1
	return digits
}

func (p *v0) scalar(typ byte) {
	if strings.IndexByte("aslxni", typ) >= 0 && p.eat('n') {
		p.print("-")
	}
	digits := p.hexDigits()
	n, err := strconv.ParseUint("0"+digits, 16, 64)
	switch {
	case typ == 'b':
		p.failed = p.failed || n > 1
		p.print(strconv.FormatBool(n == 1))
	case typ == 'c':
		p.failed = p.failed || n > utf8.MaxRune || !utf8.ValidRune(rune(n))
		p.print(strconv.QuoteRune(rune(n)))
	case err != nil:
		p.print("0x", digits)
	default:
		p.print(strconv.FormatUint(n, 10))
	}
}

func (p *v0) stringLiteral() {
	text, err := hex.DecodeString(p.hexDigits())
	p.failed = p.failed || err != nil || !utf8.Valid(text)
	p.print(strconv.Quote(string(text)))
}

func (p *v0) compound(tag byte) {
	element := func() { p.constant(true) }
	switch tag {
	case 'e':
		p.print("*")
		p.stringLiteral()
	case 'R':
		p.print("&")
		element()
	case 'Q':
		p.print("&mut ")
		element()
	case 'A':
		p.print("[")
		p.list(", ", element)
		p.print("]")
	case 'T':
		p.tuple(element)
	case 'V':
		p.path(true)
		p.fields(element)
	default:
		p.failed = true
	}
}

func (p *v0) fields(value func()) {
	switch p.next() {
	case 'U':
	case 'T':
		p.print("(")
		p.list(", ", value)
		p.print(")")
	case 'S':
		p.print(" { ")
		p.list(", ", func() {
			p.tagged('s')
			p.print(p.identifier(), ": ")
			value()
		})
		p.print(" }")
	default:
		p.failed = true
	}
}
