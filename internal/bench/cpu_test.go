//go:build unix

package bench

import (
	"runtime"
	"syscall"
	"time"
)

// cpuTimeOf returns the CPU time that the process spends during f. Unlike the
// wall clock, it holds up on a busy machine.
func cpuTimeOf(f func()) time.Duration {
	used := func() time.Duration {
		var u syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // fails only for a bad argument
		return time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	runtime.GC() // so that f does not pay for earlier garbage
	before := used()
	f()
	return used() - before
}
