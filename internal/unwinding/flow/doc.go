// Package flow works out the shape of a stack frame from x86-64 or arm64
// instructions, for code that has no unwind table: JIT code, stripped Go,
// hand-written assembly, linker stubs.
//
// It knows no prologue patterns. It runs the instructions on symbolic values,
// either from the pc to a return, or from the function's start to the pc, and
// sees where the stack pointer, the frame pointer and the return address end
// up. It assumes that calls return and leave the stack as it was, so a result
// is a guess that the caller must check.
package flow
