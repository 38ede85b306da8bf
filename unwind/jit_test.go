package unwind_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/symreplay/symreplay/unwind"
)

// Pieces of JIT code, and an address in each that a callee may return to.
const (
	inner, middle, outer, root = 0x1000, 0x2000, 0x3000, 0x4000
	toMiddle, toOuter, toRoot  = middle + 0x90, outer + 0x90, root + 0x90
)

var (
	javaNames        = [...]string{"long A.inner()", "long A.middle()", "long A.outer()", "StubRoutines (1)"}
	interpretedNames = [...]string{"long A.inner()", "long A.middle()", "Interpreter", "call_stub"}
	dotNetNames      = [...]string{"void [A] A::Inner()[Optimized]", "void [A] A::Middle()[Optimized]", "void [A] A::Outer()[Optimized]", "void [A] A::Main()[Optimized]"}
	v8Names          = [...]string{"JS:*inner a.js:1:1", "JS:*middle a.js:2:1", "JS:*outer a.js:3:1", "JS:~ a.js:1:1"}
	rubyNames        = [...]string{"[JIT] inner@a.rb:1", "[JIT] middle@a.rb:2", "[JIT] outer@a.rb:3", "[JIT] <main>@a.rb:4"}
)

func mapped(names [4]string) (layout unwind.Layout) {
	for i, name := range names {
		start := uint64(inner * (i + 1))
		layout = append(layout, unwind.Code{Start: start, End: start + 0x100, Bias: start, JIT: true, Name: name})
	}
	return layout
}

// slot returns the address of a word of the stack.
func slot(n uint64) uint64 { return stackAddr + 8*n }

// callers lists the callers' pieces, with a question mark on each that is inferred.
func callers(layout unwind.Layout, pc, sp, fp uint64, values ...uint64) string {
	regs, stack := words(unwind.AMD64, pc, values...)
	regs.SetSP(sp)
	regs.Set(6, fp)
	frames, _ := new(unwind.Walker).Walk(layout, regs, stack, nil)
	var found []string
	for _, f := range frames[1:] {
		name := map[uint64]string{toMiddle: "middle", toOuter: "outer", toRoot: "root"}[f.Addr]
		found = append(found, fmt.Sprint(name, map[bool]string{true: "?"}[f.Inferred]))
	}
	return strings.Join(found, " ")
}

func TestJITCodeThatOnlyAMapLists(t *testing.T) {
	// Above the six words of each case lie the records of middle and of outer.
	const own, middles, outers = 4, 8, 12
	rest := []uint64{0, 0, slot(outers), toOuter, 0, 0, 0, toRoot}
	linked := [6]uint64{4: slot(middles), 5: toMiddle}
	stale := [6]uint64{1: toOuter, 4: slot(middles), 5: toMiddle}
	staleRecord := [6]uint64{2: slot(outers), 3: toOuter, 4: slot(middles), 5: toMiddle}
	for _, c := range []struct {
		what           string
		names          [4]string
		offset, sp, fp uint64
		words          [6]uint64
		want           string
	}{
		{"a whole frame", dotNetNames, 0x80, 0, own, linked, "middle outer root"},
		{"the first instruction", v8Names, 0, 5, middles, linked, "middle outer root"},
		{"after the push", v8Names, 1, 4, middles, linked, "middle outer root"},
		{"a leaf without a frame", dotNetNames, 0x80, 5, middles, linked, "middle outer root"},
		{"a leaf that has pushed", dotNetNames, 0x80, 2, middles, [6]uint64{5: toMiddle}, "outer? root"},
		{"an epilogue", javaNames, 0x80, 5, middles, linked, "middle outer root"},
		{"an epilogue, where frames have any size", v8Names, 0x80, 5, middles, linked, "outer? root"},
		{"room made, and the frame pointer saved", javaNames, 12, 2, middles, linked, "middle outer root"},
		{"room made, and no more", javaNames, 7, 2, middles, [6]uint64{5: toMiddle}, "middle? outer root"},
		{"the frame pointer half set", javaNames, 15, 2, 2, linked, "middle? outer root"},
		{"half set, at a stale record", javaNames, 15, 2, 2, staleRecord, "middle? outer root"},
		{"half set after a check of the receiver, or an epilogue", javaNames, 47, 2, 2, staleRecord, "outer? root"},
		{"an epilogue, before the pop", javaNames, 0x80, own, own, linked, "middle outer root"},
		{"a stale word, where methods save the frame pointer", javaNames, 0x80, 0, own, stale, "middle outer root"},
		{"a stale word, where they need not", dotNetNames, 0x80, 0, own, stale, "middle? outer root"},
		{"a block's start is no function's", rubyNames, 0, 0, own, [6]uint64{0: toOuter, 4: slot(middles), 5: toMiddle}, "middle outer root"},
	} {
		got := callers(mapped(c.names), inner+c.offset, slot(c.sp), slot(c.fp), append(c.words[:], rest...)...)
		assert.Equal(t, c.want, got, c.what)
	}
}

func TestJITCallerWithoutAFramePointer(t *testing.T) {
	// inner has a record. middle has none, so the next is outer's.
	stack := []uint64{slot(8), toMiddle, 0, 0, slot(8), toOuter, 0, slot(10), 0, toRoot}
	assert.Equal(t, "middle root?", callers(mapped(dotNetNames), inner+0x80, slot(0), slot(0), stack...))
	assert.Equal(t, "middle root?", callers(mapped(interpretedNames), inner+0x80, slot(0), slot(0), stack...))
	// Among compiled Java, and in V8, those words can only be stale.
	assert.Equal(t, "middle root", callers(mapped(javaNames), inner+0x80, slot(0), slot(0), stack...))
	assert.Equal(t, "middle root", callers(mapped(v8Names), inner+0x80, slot(0), slot(0), stack...))
}

func TestReplacedMethodReturnsForBothFrames(t *testing.T) {
	names := dotNetNames
	names[0] = "void [A] A::Inner()[OptimizedTier1OSR]"
	for _, filler := range []uint64{0, toOuter} {
		got := callers(mapped(names), inner+0x80, slot(0), slot(0), slot(6), filler, 0, 0, slot(6), toMiddle, 0, toOuter)
		assert.Equal(t, "middle outer", got)
	}
}

func TestInterpreterRestoresItsCallersStackPointer(t *testing.T) {
	layout := mapped([4]string{"Interpreter", "LA;middle()V", "Interpreter", "call_stub"})
	// sub $16,%rsp and a push before; call *%rax; add $16,%rsp; pop %rbp; ret
	code := append(make([]byte, toMiddle-middle-2), 0xff, 0xd0, 0x48, 0x83, 0xc4, 0x10, 0x5d, 0xc3)
	layout[1].Table = unwind.NewJITTable(unwind.AMD64, code, nil)
	got := callers(layout, inner+0x80, slot(0), slot(2),
		0, slot(7), 0x77, toMiddle, // the interpreter's frame
		1, 2, 3, // its locals
		0, 0, slot(13), toOuter, // middle, which keeps no frame pointer
		0, slot(15), 0, toRoot)
	assert.Equal(t, "middle outer root", got)
}

func TestTableServesCodeThatIsAllZeros(t *testing.T) {
	layout := mapped([4]string{"julia_inner_1", "julia_middle_2", "julia_outer_3", "julia_root_4"})
	blank := make([]byte, jitSize)
	layout[0].Table, layout[1].Table = unwind.NewJITTable(unwind.AMD64, blank, jitEHFrame(32)), unwind.NewJITTable(unwind.AMD64, make([]byte, 0x100), nil)
	assert.Equal(t, "middle outer", callers(layout, inner+20, slot(0), slot(4), 0, 0, 0, toMiddle, 0, toOuter))
}
