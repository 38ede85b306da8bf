package names

import (
	"strconv"
	"strings"
)

var rustBasicTypes = [...]string{
	'a': "i8", 'b': "bool", 'c': "char", 'd': "f64", 'e': "str", 'f': "f32", 'h': "u8",
	'i': "isize", 'j': "usize", 'l': "i32", 'm': "u32", 'n': "i128", 'o': "u128", 'p': "_",
	's': "i16", 't': "u16", 'u': "()", 'v': "...", 'x': "i64", 'y': "u64", 'z': "!",
}

func (p *v0) typ() {
	if !p.enter() {
		return
	}
	defer p.leave()
	tag := p.next()
	if int(tag) < len(rustBasicTypes) && rustBasicTypes[tag] != "" {
		p.print(rustBasicTypes[tag])
		return
	}
	switch tag {
	case 0: // cut short
		p.failed = true
	case 'R', 'Q':
		p.reference(tag == 'Q')
	case 'P':
		p.print("*const ")
		p.typ()
	case 'O':
		p.print("*mut ")
		p.typ()
	case 'A', 'S':
		p.print("[")
		p.typ()
		if tag == 'A' {
			p.print("; ")
			p.constant(true)
		}
		p.print("]")
	case 'T':
		p.tuple(p.typ)
	case 'F':
		p.binder(p.signature)
	case 'D':
		p.traitObject()
	case 'B':
		p.backref(p.typ)
	default:
		p.pos--
		p.path(false)
	}
}

func (p *v0) reference(mutable bool) {
	p.print("&")
	if p.eat('L') {
		if n := p.base62(); n != 0 {
			p.lifetime(n)
			p.print(" ")
		}
	}
	if mutable {
		p.print("mut ")
	}
	p.typ()
}

func (p *v0) tuple(item func()) {
	p.print("(")
	if p.list(", ", item) == 1 {
		p.print(",")
	}
	p.print(")")
}

// lifetime prints the n-th innermost bound lifetime; 0 is an erased one.
func (p *v0) lifetime(n uint64) {
	switch depth := p.lifetimes - n; {
	case n == 0:
		p.print("'_")
	case n > p.lifetimes:
		p.failed = p.failed || p.mute == 0
	case depth < 26:
		p.print("'", string(rune('a'+depth)))
	default:
		p.print("'_", strconv.FormatUint(depth, 10))
	}
}

func (p *v0) binder(body func()) {
	outer := p.lifetimes
	n := p.tagged('G')
	p.failed = p.failed || n > maxRustDepth
	if p.failed {
		return
	}
	p.steps += int(n)
	separator := "for<"
	for range n {
		p.print(separator)
		p.lifetimes++
		p.lifetime(1)
		separator = ", "
	}
	if n > 0 {
		p.print("> ")
	}
	body()
	p.lifetimes = outer
}

func (p *v0) signature() {
	if p.eat('U') {
		p.print("unsafe ")
	}
	if p.eat('K') {
		abi := "C"
		if !p.eat('C') {
			abi = strings.ReplaceAll(p.identifier(), "_", "-")
		}
		p.print(`extern "`, abi, `" `)
	}
	p.print("fn(")
	p.list(", ", p.typ)
	p.print(")")
	if !p.eat('u') {
		p.print(" -> ")
		p.typ()
	}
}

func (p *v0) traitObject() {
	p.print("dyn ")
	p.binder(func() { p.list(" + ", p.trait) })
	p.failed = !p.eat('L')
	if n := p.base62(); n != 0 {
		p.print(" + ")
		p.lifetime(n)
	}
}

// trait reads a trait whose associated types join its generic arguments, as in
// Fn<(u8,), Output = u8>.
func (p *v0) trait() {
	open := p.openPath()
	for p.eat('p') {
		if open {
			p.print(", ")
		} else {
			p.print("<")
		}
		open = true
		p.print(p.identifier(), " = ")
		if p.eat('K') {
			p.constant(false)
		} else {
			p.typ()
		}
	}
	if open {
		p.print(">")
	}
}

// openPath reads a path, and reports whether it left a "<" unclosed.
func (p *v0) openPath() (open bool) {
	if !p.enter() {
		return false
	}
	defer p.leave()
	switch {
	case p.eat('B'):
		p.backref(func() { open = p.openPath() })
	case p.eat('I'):
		p.path(false)
		p.print("<")
		p.list(", ", p.genericArg)
		open = true
	default:
		p.path(false)
	}
	return open
}
