package perfdata

import (
	"strings"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/unwind"
)

// sveLength is the register that perf adds on an arm64 with SVE.
const sveLength = 1 << 46

// archOf returns the architecture of a sample's user registers, or zero if it
// cannot be unwound. machine is as uname gives it. A recording that has lost it
// with its end is judged by the set of registers.
func archOf(machine string, s *perffile.Sample) unwind.Arch {
	asksFor := func(a unwind.Arch) bool { return machine == "" && s.Event.RegsMask&^sveLength == a.PerfMask() }
	// 32-bit x86 has ARM's mask, and shows itself by user space's cs and ss.
	const cs, ss = 10, 11
	hasSegments := asksFor(unwind.X86) && len(s.Regs) > ss && s.Regs[cs] == 0x73 && s.Regs[ss] == 0x7b
	switch {
	case machine == "x86_64" || isX86(machine) || asksFor(unwind.AMD64) || hasSegments:
		if s.ABI == perffile.ABI64 {
			return unwind.AMD64
		}
		return unwind.X86
	case strings.HasPrefix(machine, "aarch64") || strings.HasPrefix(machine, "arm") || asksFor(unwind.ARM64) || asksFor(unwind.ARM):
		if s.ABI == perffile.ABI64 {
			return unwind.ARM64
		}
		return unwind.ARM
	}
	return 0
}

// isX86 knows i386 to i686.
func isX86(machine string) bool {
	return strings.HasPrefix(machine, "i") && strings.HasSuffix(machine, "86")
}

func isARM32(machine string) bool { return strings.HasPrefix(machine, "arm") && machine != "arm64" }
