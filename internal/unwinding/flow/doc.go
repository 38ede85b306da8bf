// Package flow works out the shape of a stack frame from instructions. It checks
// a table's rule where compilers leave it inexact, and stands in where there is
// none: JIT code, stripped Go, hand-written assembly.
//
// It knows no prologue patterns and no CPU. An [ISA] runs instructions on
// symbolic values, and a search follows them either from the pc to a place where
// the frame is known (a return, or a call, where a table is exact), or from the
// function's start to the pc:
//
//	reader := flow.NewReader(isa)
//	reader.Plan(image, cpu.Point{Addr: pc}, &plan)
//
// A path that passes a call assumes that the call returns, so what it shows is a
// guess that the walk must check.
package flow
