package flow

import (
	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// ISA is an instruction set.
type ISA struct {
	step.ABI
	// Execute applies the instruction at the start of code to s, all but s.PC.
	Execute func(s *State, code []byte) Inst
	// Skip, which may be nil, returns the length of the first instructions of code that neither
	// jump nor use the stack pointer or the frame pointer as an operand. It leaves the last one.
	Skip func(code []byte) int
	// CallBefore decodes the call, of MaxCall bytes at most, that ends code at the
	// address next. target is zero if it goes through a register.
	CallBefore func(code []byte, next uint64) (target uint64, ok bool)
	MaxCall    uint64
	// Pushed returns the bytes that lazy binding has pushed at an address of a PLT.
	Pushed func(plt *cpu.Text, addr uint64) int32
	// InRetpoline, which may be nil, reports whether addr is past the inner call of a retpoline.
	InRetpoline func(im *cpu.Image, addr uint64) bool
	// ThrowEnds lists how __builtin_eh_return and longjmp end: the instruction that loads the stack
	// pointer, and then each one up to the jump.
	ThrowEnds [][]string
	// FixRule, which may be nil, corrects a table's rule that is known to be wrong.
	FixRule func(r *step.Rule)
	// CallsFragments says that compilers call outlined fragments of code that keep no convention
	// about the stack or the registers, at times without CFI for it.
	CallsFragments bool
}

// Control says where execution goes after an instruction.
type Control uint8

// The kinds of Control. Those up to Padding only go on.
const (
	Next         Control = iota
	Padding              // this is what fills the gaps between functions
	Trap                 // a trap, or nothing that we can decode
	Exit                 // the system call that ends a thread
	Call                 // into a callee, then to the next instruction
	Branch               // to the target or to the next instruction
	Jump                 // to the target
	IndirectJump         // through a register or a table: a switch, or a tail call
	StubJump             // through a GOT slot or a linker's scratch register: a tail call
	Return
)

// Inst is a decoded instruction. Its Size is zero if it cannot be decoded. With more than
// four fields, the compiler would not keep it in registers.
type Inst struct {
	Control Control
	Size    uint8
	// Target is that of a direct call, branch or jump.
	Target uint64
	Details
}

// Details are what few instructions have.
type Details struct {
	// Link is the register that a Return goes through, on a CPU that has one.
	Link uint8
	leaf bool // a call of a function that is sure to return
	// Pops is the bytes of arguments that a Return takes off the stack.
	Pops uint16
	// Slot is the fixed address from which an indirect call or jump loads its target, or zero.
	Slot uint64
}
