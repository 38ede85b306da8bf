package unwind

import "math/bits"

// amd64FromPerf gives the DWARF number of each register of asm/perf_regs.h, or -1
// for the flags and the segments. On ARM and arm64 the two numberings agree.
var amd64FromPerf = [...]int{0, 3, 2, 1, 4, 5, 6, 7, 16, -1, -1, -1, -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15}

// PerfMask returns the registers to ask of Linux's perf_event_open in
// sample_regs_user, which are those that perf record asks for.
func (a Arch) PerfMask() uint64 {
	switch a {
	case AMD64:
		return 0xff0fff
	case ARM64:
		return 1<<33 - 1
	case ARM:
		return 1<<16 - 1
	}
	return 0
}

// SetPerf sets the registers from a sample of perf_event_open, which has one
// value for each bit of mask, the event's sample_regs_user. For a 32-bit program
// on an arm64 kernel, give that kernel's mask and set Arch to ARM.
func (r *Regs) SetPerf(mask uint64, values []uint64) {
	const arm64PC = 32
	for ; mask != 0 && len(values) > 0; mask, values = mask&(mask-1), values[1:] {
		switch n := bits.TrailingZeros64(mask); {
		case r.Arch == AMD64:
			if n < len(amd64FromPerf) {
				r.Set(amd64FromPerf[n], values[0])
			}
		case n == arm64PC: // older kernels do not repeat it in a 32-bit program's r15
			r.SetPC(values[0])
		default:
			r.Set(n, values[0])
		}
	}
}
