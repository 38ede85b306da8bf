package armcode

import (
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

var sets = flag.String("arm-sets", "../../../../unwind/testdata/arm32/*", "check the decoder on the sets that match this `pattern`")

type word uint32

func (w *word) UnmarshalText(text []byte) error {
	v, err := strconv.ParseUint(string(text), 0, 32)
	*w = word(v)
	return err
}

type machine struct {
	CPSR  word
	Regs  [16]word
	Stack []byte
}

// TestAgainstQEMU runs each instruction of the traced programs on symbols, and
// compares what that predicts with the registers in the next snapshot.
func TestAgainstQEMU(t *testing.T) {
	traces, err := filepath.Glob(filepath.Join(*sets, "samples.jsonl.gz"))
	require.NoError(t, err)
	require.NotEmpty(t, traces)
	for _, trace := range traces {
		data, err := os.ReadFile(filepath.Join(filepath.Dir(trace), "prog"))
		require.NoError(t, err)
		f, err := elffile.Parse("prog", data)
		require.NoError(t, err)
		text := f.Section(".text")
		code := Code{Addr: uint32(text.Addr), Bytes: f.At(text.Addr)[:text.Size]}

		file, err := os.Open(trace)
		require.NoError(t, err)
		zip, err := gzip.NewReader(file)
		require.NoError(t, err)
		var before machine
		for in := json.NewDecoder(zip); in.More(); {
			var after machine
			require.NoError(t, in.Decode(&after))
			checkStep(t, &code, &before, &after)
			before = after
		}
		require.NoError(t, file.Close())
	}
}

func checkStep(t *testing.T, code *Code, before, after *machine) {
	here, cpsr := uint32(before.Regs[pc]), uint32(before.CPSR)
	if !code.Contains(here) {
		return
	}
	addr := here | field(cpsr, 5, 1)
	it := itState(field(cpsr, 10, 6)<<2 | field(cpsr, 25, 2))
	in := code.decode(addr, it)
	assert.NotEqual(t, opInvalid, in.op, "at %#x", addr)
	if it.active() {
		assert.Equal(t, it, code.itAt(addr), "at %#x", addr)
	}
	// Only after an instruction that cannot jump is the next snapshot the next step.
	if in.op > opLiteral || in.writes()&bit(pc) != 0 || uint32(after.Regs[pc]) != here+uint32(in.length) {
		return
	}
	s := startAt(addr, it, 1<<(cpsr>>28))
	s.regs[pc] = numberOf(here + 8 - 4*(addr&1))
	if Holds(in.cond, cpsr) {
		s.execute(&in, code)
	}
	assert.NotZero(t, s.flags>>(after.CPSR>>28)&1, "flags at %#x", addr)
	for reg, v := range s.regs[:pc] {
		want := word(v.Off)
		if v.Kind != number {
			want += before.Regs[v.Reg]
		}
		if off := uint64(want - before.Regs[sp]); v.Kind == saved && off+4 <= uint64(len(before.Stack)) {
			want = word(binary.LittleEndian.Uint32(before.Stack[off:]))
		} else if v.Kind != sum && v.Kind != number {
			continue
		}
		assert.Equal(t, want, after.Regs[reg], "r%d at %#x", reg, addr)
	}
}
