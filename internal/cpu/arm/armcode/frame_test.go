package armcode

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/testsupport/ruletext"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

func readCases(t testing.TB) (*Program, *elffile.File) {
	data, err := os.ReadFile("testdata/cases")
	require.NoError(t, err)
	f, err := elffile.Parse("cases", data)
	require.NoError(t, err)
	text := f.Section(".text")
	code, err := f.Raw(text)
	require.NoError(t, err)
	return &Program{Code: Code{Addr: uint32(text.Addr), Bytes: code}, Entry: uint32(f.Entry)}, f
}

func describe(a cpu.Plan) string {
	var rules []string
	for _, r := range a.Rules {
		rules = append(rules, ruletext.ARM(&r))
	}
	verdict := map[cpu.Verdict]string{cpu.Conditional: fmt.Sprint("if ", a.Cond), cpu.Guess: "guess", cpu.Outermost: "outermost"}[a.Verdict]
	switch {
	case len(rules) == 0 && a.Verdict == cpu.Guess:
		verdict = "unknown"
	case len(rules) > 0 && a.Verdict == cpu.Guess && !a.Rules[0].Guessed && a.Rules[0].SavedSP.Kind == unknown:
		verdict = "check"
	case len(rules) > 0 && a.Rules[0].Start != 0:
		verdict = "if called directly"
	case len(rules) > 0 && a.Rules[0].SavedSP.Kind != unknown:
		verdict = fmt.Sprintf("if sp is at %d", a.Rules[0].SavedSP.Off)
	}
	return strings.TrimSpace(verdict + " " + strings.Join(rules, " | "))
}

// TestCases checks what testdata/cases.s says beside its instructions.
func TestCases(t *testing.T) {
	p, f := readCases(t)
	wants, err := f.Raw(f.Section(".wants"))
	require.NoError(t, err)
	require.NotEmpty(t, wants)
	for c := f.Cursor(".wants", wants); c.Len() > 0; {
		addr, kind, want := c.U32(), c.U8(), string(c.CString())
		require.NoError(t, c.Err())
		explain := p.Interrupted
		if kind == 'r' {
			explain = p.Calling
		}
		assert.Equal(t, want, describe(explain(addr)), "at %#x", addr)
	}
}

func TestFunctionBoundsDoNotHideAProbeLoop(t *testing.T) {
	p := Program{
		// push {r7, lr}; add r7, sp, #0; cbz r0, 1f; sub sp, #8; 1: blx r3; mov sp, r7; pop {r7, pc}
		Code:     Code{Addr: 0x100, Bytes: []byte{0x80, 0xb5, 0x00, 0xaf, 0x00, 0xb1, 0x82, 0xb0, 0x98, 0x47, 0xbd, 0x46, 0x80, 0xbd}},
		Function: func(uint32) (uint32, uint32, bool) { return 0x100, 0x10e, true },
	}
	assert.Equal(t, "r7=[r7] sp=r7+8 pc=[r7+4]", describe(p.Interrupted(0x109)))
}

func TestTableServesAtTheNextCall(t *testing.T) {
	rule := ABI.Entry()
	rule.Return, rule.SP.Off = step.At(sp, 12), 16
	rule.Set(4, step.At(sp, 8))
	p := Program{
		Code:  Code{Addr: 0x100, Bytes: []byte{0x10, 0xb5, 0x82, 0xb0, 0x98, 0x47}}, // push {r4, lr}; sub sp, #8; blx r3
		Table: func(uint32) (step.Rule, bool) { return rule, true },
	}
	assert.Equal(t, "sp=sp pc=lr", describe(p.Interrupted(0x101)))
	assert.Equal(t, "r4=[sp] sp=sp+8 pc=[sp+4]", describe(p.Interrupted(0x103)))
	assert.Equal(t, ruletext.ARM(&rule), describe(p.Interrupted(0x105)))
}

func TestInstructionsOverruleAStaleTable(t *testing.T) {
	stale := ABI.Entry()
	stale.Return, stale.SP.Off = step.At(sp, 4), 8
	p := Program{
		// push {r4, lr}; sub sp, #8; blx r3; add sp, #8; pop {r4, pc}
		Code:  Code{Addr: 0x100, Bytes: []byte{0x10, 0xb5, 0x82, 0xb0, 0x98, 0x47, 0x02, 0xb0, 0x10, 0xbd}},
		Table: func(uint32) (step.Rule, bool) { return stale, true },
	}
	assert.Equal(t, "r4=[sp+8] sp=sp+16 pc=[sp+12]", describe(p.Interrupted(0x105)))
	assert.Equal(t, "r4=[sp+8] sp=sp+16 pc=[sp+12]", describe(p.Calling(0x107)))
}

func TestConditions(t *testing.T) {
	for flags := range uint32(16) {
		n, z, c, v := flags&8 != 0, flags&4 != 0, flags&2 != 0, flags&1 != 0
		for i, want := range []bool{z, c, n, v, c && !z, n == v, n == v && !z} {
			assert.Equal(t, want, Holds(uint8(2*i), flags<<28))
			assert.Equal(t, !want, Holds(uint8(2*i+1), flags<<28))
		}
	}
}

// endless is code that is all branches and calls and never returns.
func endless(size int) *Program {
	return &Program{Code: Code{Addr: 0x1000, Bytes: bytes.Repeat([]byte{0x00, 0x28, 0x00, 0xd0, 0x98, 0x47}, size/6)}}
}

func TestWorkIsBounded(t *testing.T) {
	p, calls := endless(8<<20), 0
	p.Table = func(uint32) (step.Rule, bool) {
		calls++
		return step.Rule{}, false
	}
	assert.Empty(t, p.Interrupted(0x1001+6*1000).Rules)
	assert.Less(t, calls, frameBudget/2)
}

func TestCutAtEveryLength(t *testing.T) {
	p, _ := readCases(t)
	for whole := p.Code.Bytes; len(p.Code.Bytes) > 0; p.Code.Bytes = whole[:len(p.Code.Bytes)-1] {
		for back := range uint32(6) {
			checkAnswers(t, p, p.Code.Addr+uint32(len(p.Code.Bytes))-back)
		}
	}
}

func checkAnswers(t *testing.T, p *Program, addr uint32) {
	for _, a := range []cpu.Plan{p.Interrupted(addr), p.InterruptedAnyMode(addr &^ 1), p.Calling(addr)} {
		require.True(t, a.Verdict == cpu.Guess || (a.Verdict == cpu.Outermost) == (len(a.Rules) == 0))
		for _, rule := range a.Rules {
			require.True(t, isFrame(&rule), rule)
			for reg := range uint8(pc) {
				v := rule.Get(reg)
				require.True(t, v.Kind <= saved && v.Reg <= step.Via, rule)
			}
		}
	}
}

func FuzzProgram(f *testing.F) {
	p, _ := readCases(f)
	for off := 0; off < len(p.Code.Bytes); off += 32 {
		f.Add(p.Code.Bytes[off:], p.Code.Addr+uint32(off), uint8(8), false)
		f.Add(p.Code.Bytes[off:], p.Code.Addr+uint32(off), uint8(9), true)
	}
	f.Fuzz(func(t *testing.T, code []byte, base uint32, off uint8, known bool) {
		p := &Program{Code: Code{Addr: base, Bytes: code}, Entry: base}
		if known {
			p.Function = func(uint32) (uint32, uint32, bool) { return base, base + uint32(len(code)), true }
			p.Table = func(uint32) (step.Rule, bool) { return ABI.Entry(), true }
		}
		addr := base + uint32(off)
		checkAnswers(t, p, addr)
		p.MayReach(base, addr)
		p.Code.CallBefore(addr)
		p.Code.SignalReturn(addr)
	})
}

// BenchmarkWorstCase shows that the cost does not grow with the code.
func BenchmarkWorstCase(b *testing.B) {
	for _, size := range []int{1 << 20, 10 << 20} {
		b.Run(fmt.Sprint(size>>20, "MiB"), func(b *testing.B) {
			p := endless(size)
			for b.Loop() {
				p.Interrupted(0x1001 + 6*10000)
			}
		})
	}
}

func TestCallBefore(t *testing.T) {
	c := Code{Addr: 0x100, Bytes: []byte{
		0x2d, 0xe9, 0xf0, 0x47, // push.w {r4-r10, lr}
		0x98, 0x47, // blx r3
		0xff, 0xf7, 0xfb, 0xff, // bl 0x100
	}}
	for ret, want := range map[uint32]string{0x105: "0x0 false", 0x107: "0x0 true", 0x10b: "0x101 true", 0x108: "0x0 false"} {
		target, ok := c.CallBefore(ret)
		assert.Equal(t, want, fmt.Sprintf("%#x %v", target, ok), "%#x", ret)
	}
}
