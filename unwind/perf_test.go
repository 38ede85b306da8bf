package unwind

import (
	"math/bits"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSetPerf(t *testing.T) {
	for _, c := range []struct {
		arch, kernel Arch
		want         map[int]uint64 // by DWARF number; each value is 2 * (perf's number + 1)
	}{
		{AMD64, AMD64, map[int]uint64{0: 2, 1: 8, 3: 4, 6: 14, 7: 16, 8: 34, 15: 48, 16: 18}},
		{ARM64, ARM64, map[int]uint64{0: 2, 30: 62, 31: 64, 32: 66}},
		{X86, X86, map[int]uint64{0: 2, 1: 6, 3: 4, 4: 16, 5: 14, 8: 18}},
		{X86, AMD64, map[int]uint64{4: 16, 6: 10, 8: 18, 9: 0}},
		{ARM, ARM, map[int]uint64{13: 28, 15: 32}},
		{ARM, ARM64, map[int]uint64{13: 28, 14: 30, 15: 66}},
	} {
		var values []uint64
		for mask := c.kernel.PerfMask(); mask != 0; mask &= mask - 1 {
			values = append(values, 2*uint64(bits.TrailingZeros64(mask)+1))
		}
		regs := Regs{Arch: c.arch}
		regs.SetPerf(c.kernel.PerfMask(), values)
		for n, want := range c.want {
			got, _ := regs.Get(n)
			assert.Equal(t, want, got, "register %d of %v on %v", n, c.arch, c.kernel)
		}
	}
}
