package vm

import (
	"bytes"
	"sort"
	"strings"

	"github.com/symreplay/symreplay/internal/cpu/amd64"
)

// interpreter lists the codelets of the template interpreter, which never change once
// they are generated (interpreter/interpreter.hpp).
type interpreter struct {
	queue    uint64 // the StubQueue
	buffer   span
	codelets []codelet // in order of address
}

// A codelet is the code of one bytecode, or of one kind of method entry or return.
type codelet struct {
	span
	descriptionAddr uint64

	// The rest is known once it is analysed.
	analysed bool
	// isEntry marks a method's entry. One that builds a frame pops the return address
	// at popsReturn, and pushes it again at pushesReturn; in an intrinsic both are zero.
	isEntry                  bool
	popsReturn, pushesReturn uint64
	// unwinds marks the code that removes frames for an exception.
	unwinds bool
	exits   []exit
}

// An exit is the code from "leave" to the jump away. The return address is on top of the
// stack until the instruction at pops, and the caller's stack pointer is in a register.
type exit struct {
	span
	pops                 uint64
	returnReg, senderReg int
}

const maxInterpreterSize = 4 << 20

func (in *interpreter) load(mem *memory, l *layout) bool {
	in.queue = mem.pointer(l.interpreter.offset)
	in.buffer.start = mem.pointer(in.queue + l.queue.buffer.offset)
	limit, _ := mem.get(in.queue, l.queue.limit)
	in.buffer.end = in.buffer.start + min(limit, maxInterpreterSize)
	return in.buffer.start != 0 && limit != 0
}

// codeletAt returns the codelet that holds pc, or nil. The list is read only as far as
// a pc shows that it has been generated.
func (r *Reader) codeletAt(pc uint64) *codelet {
	in, l := &r.interpreter, &r.layout.codelet
	if !in.buffer.holds(pc) {
		return nil
	}
	next := in.buffer.start
	if n := len(in.codelets); n > 0 {
		next = in.codelets[n-1].end
	}
	for next <= pc {
		header, _ := r.mem.bytes(next, next+l.size)
		length := l.length.of(header)
		if length < max(l.size, 16) || length > in.buffer.end-next {
			return nil
		}
		in.codelets = append(in.codelets, codelet{span: span{next, next + length}, descriptionAddr: l.description.of(header)})
		next += length
	}
	c := &in.codelets[sort.Search(len(in.codelets), func(i int) bool { return in.codelets[i].end > pc })]
	if !c.analysed {
		code, ok := r.mem.bytes(c.start, c.end)
		if !ok {
			return nil
		}
		c.analyse(r.mem.cString(c.descriptionAddr), code)
	}
	return c
}

// analyse finds the instructions at which the frame pointer is not the method's own
// (templateInterpreterGenerator_x86.cpp).
func (c *codelet) analyse(description string, code []byte) {
	const (
		popRAXThenLocals = "\x58\x4c\x8d\x74"             // pop rax; lea r14, [rsp+...]
		linkFrame        = "\x50\x55\x48\x8b\xec\x41\x55" // push rax; push rbp; mov rbp, rsp; push r13
		leave            = 0xc9
	)
	c.analysed = true
	c.unwinds = description == "exception handling"
	c.isEntry = strings.Contains(description, "method entry point")
	if link := bytes.Index(code, []byte(linkFrame)); c.isEntry && link >= 0 {
		if pop := bytes.LastIndex(code[:link], []byte(popRAXThenLocals)); pop >= 0 {
			c.popsReturn = c.start + uint64(pop)
			c.pushesReturn = c.start + uint64(link)
		}
	}
	for i, b := range code {
		if b != leave {
			continue
		}
		if e, ok := matchExit(c.start+uint64(i)+1, code[i+1:]); ok {
			c.exits = append(c.exits, e)
		}
	}
}

// x86Registers maps the numbers in instructions to DWARF's.
var x86Registers = [16]int{
	amd64.RAX, amd64.RCX, amd64.RDX, amd64.RBX, amd64.RSP, amd64.RBP, amd64.RSI, amd64.RDI,
	8, 9, 10, 11, 12, 13, 14, 15,
}

// matchExit matches what follows "leave" in InterpreterMacroAssembler::remove_activation,
// at addr: "[mov byte [r15+N], 0;] pop A; mov rsp, B", and then perhaps a jump.
func matchExit(addr uint64, code []byte) (exit, bool) {
	const clearFlag, clearFlagSize, maxToJump = "\x41\xc6\x87", 8, 32
	var padded [64]byte
	copy(padded[:], code)
	i := 0
	if string(padded[:3]) == clearFlag {
		i = clearFlagSize
	}
	e := exit{pops: addr + uint64(i)}
	popped := 0
	if padded[i] == 0x41 {
		popped = 8
		i++
	}
	pop, rex, opcode, modRM := padded[i], padded[i+1], padded[i+2], padded[i+3]
	if pop&^7 != 0x58 || rex&^1 != 0x48 || opcode != 0x8b || modRM&^7 != 0xe0 {
		return e, false
	}
	popped += int(pop & 7)
	e.returnReg = x86Registers[popped]
	e.senderReg = x86Registers[rex&1<<3|modRM&7]
	i += 4
	// The jump goes to the return address, or with "jmp [rbx+N]" into code for on-stack replacement.
	for _, jump := range [][]byte{{0xff, 0xe0 | pop&7}, {0xff, 0xa3}} {
		if at := bytes.Index(padded[i:i+maxToJump], jump); at >= 0 {
			i += at
			break
		}
	}
	e.span = span{addr, addr + uint64(i) + 1}
	return e, true
}

func (c *codelet) exitAt(pc uint64) *exit {
	for i := range c.exits {
		if c.exits[i].holds(pc) {
			return &c.exits[i]
		}
	}
	return nil
}
