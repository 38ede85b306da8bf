package symbolize

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/internal/testsupport/unwindtest"
	"github.com/symreplay/symreplay/unwind"
)

// leafChain returns a leaf's snapshot, and the chain that frame pointers give there.
func leafChain(t testing.TB, f *unwindFixture) (*unwindtest.Snapshot, []unwind.Frame) {
	s := f.set.In(t, "leaf")[0]
	chain := []unwind.Frame{{Addr: uint64(s.PC)}}
	for _, ra := range s.Callers[1:] {
		chain = append(chain, unwind.Frame{Addr: uint64(ra), Return: true})
	}
	return s, slices.Grow(chain, 1)
}

func TestRepairChainGoesByTheMappingsAtItsTime(t *testing.T) {
	f := newUnwindFixture(t, "cpu64/arm64-gcc-Os")
	s, recorded := leafChain(t, f)
	regs, buf := s.Regs(true), slices.Grow(slices.Clone(recorded), 1)
	for at, want := range map[Time][]unwindtest.Word{5: s.Callers[1:], 15: s.Callers} {
		var chain []unwind.Frame
		var err error
		allocs := testenv.PooledAllocs(3, func() { chain, err = f.RepairChain(t.Context(), at, regs, append(buf[:0], recorded...)) })
		require.NoError(t, err)
		assert.Equal(t, want, unwindtest.Addrs(chain[1:]))
		assert.Zero(t, allocs)
	}
}

func BenchmarkRepairChain(b *testing.B) {
	f := newUnwindFixture(b, "cpu64/arm64-gcc-Os")
	s, recorded := leafChain(b, f)
	regs, buf := s.Regs(true), slices.Grow(slices.Clone(recorded), 1)
	for b.Loop() {
		_, _ = f.RepairChain(b.Context(), 15, regs, append(buf[:0], recorded...))
	}
}
