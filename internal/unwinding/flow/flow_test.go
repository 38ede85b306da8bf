package flow_test

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/cpu/amd64"
	"github.com/symreplay/symreplay/internal/cpu/arm64"
	"github.com/symreplay/symreplay/internal/cpu/x86"
	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// Whole programs are tested in package unwind, at every instruction.

func fromHex(t testing.TB, text string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return b
}

func fromWords(words ...uint32) (code []byte) {
	for _, w := range words {
		code = binary.LittleEndian.AppendUint32(code, w)
	}
	return code
}

const base = 0x1000

// stripped is a file's code at base, with no table and no symbol.
func stripped(code []byte) *cpu.Image {
	return &cpu.Image{File: &elffile.File{}, Text: []cpu.Text{{Addr: base, Bytes: code}}}
}

func TestCallBefore(t *testing.T) {
	for text, want := range map[string]bool{
		"e8 00000000": true, "ff d0": true, "41 ff d3": true, "ff 50 08": true, "ff 14 24": true,
		"ff 15 00000000": true, "ff 94 24 00010000": true, "ff e0": false, "e9 00000000": false, "ff 50": false, "": false,
	} {
		code := fromHex(t, text)
		_, ok := amd64.CPU.NewReader().CallBefore(stripped(code), base+uint64(len(code)))
		assert.Equal(t, want, ok, text)
	}
	for word, want := range map[uint32]bool{0x94000002: true, 0xd63f0020: true, 0xd73f0822: true, 0x14000002: false, 0xd61f0020: false} {
		target, ok := arm64.CPU.NewReader().CallBefore(stripped(fromWords(word)), base+4)
		assert.Equal(t, want, ok, "%#x", word)
		assert.Equal(t, word == 0x94000002, ok && target == base+8)
	}
}

func TestReturnAddressWithoutTablesOrSymbols(t *testing.T) {
	const rsp, rbp, esp, ecx = 7, 6, 4, 1
	for name, c := range map[string]struct {
		cpu  *cpu.CPU
		code []byte
		at   uint64
		want step.Value
	}{
		// push rbx; HERE call; and the next function: push rbx; pop rbx; ret
		"a call that never returns": {amd64.CPU, fromHex(t, "53 e8 00010000 53 5b c3"), 1, step.At(rsp, 8)},
		// mov rbp to rsp; pop rbp; jmp *rcx
		"a tail call": {amd64.CPU, fromHex(t, "48 89 ec 5d ff e1"), 0, step.At(rbp, 8)},
		// push rbx; push rbp; jmp *rax; HERE inc eax; jmp *rax
		"behind a jump table": {amd64.CPU, fromHex(t, "53 55 ff e0 ff c0 ff e0"), 4, step.At(rsp, 16)},
		// HERE push rbx; jmp .
		"before a prologue": {amd64.CPU, fromHex(t, "c3 53 eb fe"), 1, step.At(rsp, 0)},
		// push eax; HERE call 1f; ret; 1: ret $4
		"a callee that pops": {x86.CPU, fromHex(t, "50 e8 01000000 c3 74 00 c2 0400"), 1, step.At(esp, 4)},
		// lea 4(esp), ecx; and $-64, esp; HERE jmp .
		"a realigned stack": {x86.CPU, fromHex(t, "8d 4c 24 04 83 e4 c0 eb fe"), 7, step.At(ecx, -4)},
		// str x30, [sp, -16]!; mov x12, #5000; sub sp, sp, x12; HERE b .
		"a large frame": {arm64.CPU, fromWords(0xf81f0ffe, 0xd282710c, 0xcb2c63ff, 0x14000000), 12, step.At(31, 5000)},
	} {
		var p cpu.Plan
		c.cpu.NewReader().Plan(stripped(c.code), cpu.Point{Addr: base + c.at}, &p)
		if assert.NotEmpty(t, p.Rules, name) {
			assert.Equal(t, c.want, p.Rules[0].Return, name)
		}
	}
}

func TestMayReach(t *testing.T) {
	for text, want := range map[string]bool{
		"53 e8 00010000 5b c3 90": false, "74 01 c3 c3": false, "ff e0": true, "ff 25 00000000": true, "e8 01000000 cc c3": true,
	} {
		assert.Equal(t, want, amd64.CPU.NewReader().MayReach(stripped(fromHex(t, text)), base, cpu.Elsewhere), text)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(fromHex(f, "55 48 89 e5 53 74 02 ff d6 5b 5d c3"), uint16(10))
	f.Add(fromHex(f, "8d 4c 24 04 83 e4 c0 ff 71 fc 55 89 e5 51 60 e8 f0ffffff 61 59 5d 8d 61 fc c3"), uint16(41))
	f.Add(fromWords(0xa9bd7bfd, 0x910003fd, 0xd63f0020, 0xa8c37bfd, 0xd65f03c0), uint16(8))
	readers := []cpu.Reader{amd64.CPU.NewReader(), arm64.CPU.NewReader(), x86.CPU.NewReader()}
	var id uint64
	f.Fuzz(func(t *testing.T, code []byte, where uint16) {
		at := cpu.Point{Addr: base + uint64(where/2), Returned: where%2 == 1}
		for _, r := range readers {
			for _, im := range []*cpu.Image{stripped(code), {Text: []cpu.Text{{Bytes: append(make([]byte, base), code...)}}}} {
				id++
				im.ID = id
				var p cpu.Plan
				r.Plan(im, at, &p)
				for _, rule := range p.Rules {
					require.Contains(t, []step.Kind{step.Sum, step.Saved}, rule.Return.Kind)
					require.LessOrEqual(t, max(rule.Return.Reg, rule.SP.Reg), uint8(step.Via))
				}
				r.MayReach(im, base, at.Addr)
				r.CallBefore(im, at.Addr)
			}
		}
	})
}
