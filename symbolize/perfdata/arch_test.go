package perfdata

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/unwind"
)

func TestArchOfASample(t *testing.T) {
	for _, c := range []struct {
		machine    string
		mask       uint64
		wide, slim unwind.Arch
	}{
		{"x86_64", 0, unwind.AMD64, unwind.X86},
		{"i686", 0, unwind.AMD64, unwind.X86},
		{"aarch64", 0, unwind.ARM64, unwind.ARM},
		{"", unwind.AMD64.PerfMask(), unwind.AMD64, unwind.X86},
		{"", unwind.ARM64.PerfMask() | sveLength, unwind.ARM64, unwind.ARM},
		{"riscv64", unwind.AMD64.PerfMask(), 0, 0},
	} {
		s := perffile.Sample{Event: &perffile.Event{RegsMask: c.mask}, ABI: perffile.ABI64}
		assert.Equal(t, c.wide, archOf(c.machine, &s), c)
		s.ABI = perffile.ABI32
		assert.Equal(t, c.slim, archOf(c.machine, &s), c)
	}
}

func TestArchOfA32BitKernelWithoutItsName(t *testing.T) {
	s := perffile.Sample{Event: &perffile.Event{RegsMask: unwind.X86.PerfMask()}, ABI: perffile.ABI32, Regs: make([]uint64, 16)}
	assert.Equal(t, unwind.ARM, archOf("", &s))
	s.Regs[10], s.Regs[11] = 0x73, 0x7b
	assert.Equal(t, unwind.X86, archOf("", &s))
}
