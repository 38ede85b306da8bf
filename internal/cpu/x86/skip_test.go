package x86

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/unwinding/flow"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

func TestSkipAgreesWithTheDecoder(t *testing.T) {
	random, code, skipped := rand.New(rand.NewPCG(5, 6)), make([]byte, 40), 0
	for i := range 200000 {
		for j := range code {
			code[j] = byte(random.Uint32())
		}
		m := &Mode{ABI: step.ABI{Word: 4 << (i % 2)}}
		end, at := m.skip(code), 0
		for at < end {
			var in instruction
			require.True(t, in.decode(code[at:], m.Word == 8), "% x", code[at:])
			require.LessOrEqual(t, in.control(), flow.Padding, "% x", code[at:])
			at += in.size
			skipped++
		}
		require.Equal(t, end, at, "% x", code)
	}
	require.Greater(t, skipped, 10000)
}

func TestPlainTransfersAgreeWithTheDecoder(t *testing.T) {
	random, code, found := rand.New(rand.NewPCG(7, 8)), make([]byte, 8), map[flow.Control]int{}
	for i := range 200000 {
		for j := range code {
			code[j] = byte(random.Uint32())
		}
		if control, size, distance := plainTransfer(code); size != 0 {
			var in instruction
			require.True(t, in.decode(code, i%2 == 0))
			require.Equal(t, []any{in.control(), in.size, in.imm}, []any{control, int(size), int64(distance)}, "% x", code)
			found[control]++
		}
	}
	require.Len(t, found, 3)
}
