package flow

import (
	"encoding/binary"
	"encoding/hex"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

// Whole functions are tested in package unwind, at every instruction.

type code []byte

func (c code) At(addr uint64) []byte { return c[min(addr, uint64(len(c))):] }

func fromHex(t testing.TB, text string) code {
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return b
}

func fromWords(words ...uint32) (c code) {
	for _, w := range words {
		c = binary.LittleEndian.AppendUint32(c, w)
	}
	return c
}

func function(isa *ISA, c code) *Function { return &Function{ISA: isa, Text: c, End: uint64(len(c))} }

var x86Samples = []string{
	"c3", "c2 0800", "48 b8 0102030405060708", "66 b8 0102", "66 81 c3 0102", "48 81 ec 00100000",
	"f6 c1 01", "f7 c1 01000000", "f7 d8", "8b 04 25 00000000", "8b 05 00000000", "8b 44 24 08", "41 8b 45 00",
	"a1 0102030405060708", "c8 0800 00", "f3 0f 1e fa", "66 2e 0f 1f 84 00 00000000", "66 0f 3a 0f c1 04",
	"66 0f 38 00 c1", "c5 f8 77", "c5 fd 70 c1 1b", "c4 e3 7d 39 c1 01", "62 f1 7c 48 10 44 24 01", "0f 84 00000000",
}

func TestX86Lengths(t *testing.T) {
	for _, text := range x86Samples {
		b := fromHex(t, text)
		in, ok := decodeX86(append(b, 0xcc))
		assert.True(t, ok, text)
		assert.Equal(t, len(b), in.size, text)
		for n := range len(b) {
			_, ok := decodeX86(b[:n])
			assert.False(t, ok, "%s cut to %d", text, n)
		}
	}
}

func TestX86LengthsAgreeWithObjdump(t *testing.T) {
	program := testenv.Shared(t, "unwind/amd64-gcc/prog")
	out, err := exec.Command(testenv.Tool(t, "x86_64-linux-gnu-objdump"), "-d", "--insn-width=15", program).Output()
	require.NoError(t, err)
	checked := 0
	for line := range strings.Lines(string(out)) {
		// objdump joins fwait (9b) to the instruction after it.
		if f := strings.Split(line, "\t"); len(f) == 3 && !strings.HasPrefix(f[1], "9b") {
			b := fromHex(t, f[1])
			if in, _ := decodeX86(b); in.size != len(b) {
				t.Fatalf("%d bytes for %s", in.size, line)
			}
			checked++
		}
	}
	assert.Greater(t, checked, 100_000)
}

func TestCallBefore(t *testing.T) {
	for text, want := range map[string]bool{
		"e8 00000000": true, "ff d0": true, "41 ff d3": true, "ff 50 08": true, "ff 14 24": true,
		"ff 15 00000000": true, "ff 94 24 00010000": true, "ff e0": false, "e9 00000000": false, "ff 50": false, "": false,
	} {
		c := fromHex(t, text)
		_, ok := AMD64.CallBefore(c, uint64(len(c)))
		assert.Equal(t, want, ok, text)
	}
	for word, want := range map[uint32]bool{0x94000002: true, 0xd63f0020: true, 0xd73f0822: true, 0x14000002: false, 0xd61f0020: false} {
		call, ok := ARM64.CallBefore(fromWords(word), 4)
		assert.Equal(t, want, ok, "%#x", word)
		assert.Equal(t, word == 0x94000002, call == Call{Direct: true, Target: 8})
	}
}

func TestForwardDoesNotRunOnFromACallThatNeverReturns(t *testing.T) {
	// call; and the next function: push rbx; pop rbx; ret
	c := fromHex(t, "e8 00010000 53 5b c3")
	_, ok := new(Reader).Forward(&Function{ISA: AMD64, Text: c}, 0, false)
	assert.False(t, ok)
}

func TestTailCallAfterFrameIsGone(t *testing.T) {
	f, ok := new(Reader).Forward(function(AMD64, fromHex(t, "48 89 ec 5d ff e1")), 0, false)
	require.True(t, ok)
	assert.Equal(t, Frame{Return: Value{Memory, rbp, 8}, SP: Value{Register, rbp, 16}, FP: Value{Memory, rbp, 0}, Sure: true}, f)
}

func TestLargeARM64Frame(t *testing.T) {
	// mov x12, #5000; sub sp, sp, x12; b .
	f, ok := new(Reader).FromStart(function(ARM64, fromWords(0xd282710c, 0xcb2c63ff, 0x14000000)), 8, false)
	require.True(t, ok)
	assert.Equal(t, Value{Register, 31, 5000}, f.SP)
	assert.Equal(t, Value{Register, 30, 0}, f.Return)
}

func TestClosed(t *testing.T) {
	for text, want := range map[string]bool{
		"53 e8 00010000 5b c3 90": true, "74 01 c3 c3": true,
		"e9 00010000": false, "ff e0": false, "74 10 c3": false, "31 c0": false, "e8 01000000 cc c3": false,
	} {
		assert.Equal(t, want, new(Reader).Closed(function(AMD64, fromHex(t, text))), text)
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte(fromHex(f, strings.Join(x86Samples[2:], ""))), uint16(10))
	f.Add([]byte(fromHex(f, "55 48 89 e5 53 74 02 ff d6 5b 5d c3")), uint16(5))
	f.Add([]byte(fromWords(0xa9bd7bfd, 0x910003fd, 0xd63f0020, 0xa8c37bfd, 0xd65f03c0)), uint16(4))
	r := new(Reader)
	f.Fuzz(func(t *testing.T, b []byte, pc uint16) {
		for _, isa := range []*ISA{AMD64, ARM64} {
			fn := function(isa, b)
			for _, read := range []func(*Function, uint64, bool) (Frame, bool){r.Forward, r.FromStart} {
				if frame, ok := read(fn, uint64(pc/2), pc%2 == 1); ok {
					require.Contains(t, []Kind{Register, Memory}, frame.Return.Kind)
					require.Less(t, max(frame.Return.Reg, frame.SP.Reg, frame.FP.Reg), uint8(numRegs))
				}
			}
			r.Closed(fn)
			isa.CallBefore(fn.Text, uint64(pc))
		}
	})
}
