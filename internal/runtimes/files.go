package runtimes

import (
	"strconv"
	"strings"
)

// DumpPID reports whether a path names a jitdump, jit-PID.dump or
// jit-PID-SUFFIX.dump, and returns the PID. That is the one that the process sees,
// which in a container is not the host's.
func DumpPID(file string) (pid int, ok bool) { return pidIn(file, "jit-", ".dump") }

// MapPID is DumpPID for perf-PID.map, and for a snapshot, perf-PID.TIME.map.
func MapPID(file string) (pid int, ok bool) { return pidIn(file, "perf-", ".map") }

// MapPath returns where a process that knows itself by pid writes its perf map.
func MapPath(pid int) string { return "/tmp/perf-" + strconv.Itoa(pid) + ".map" }

// IsJITFile reports whether a path names a perf map or a jitdump.
func IsJITFile(file string) bool {
	_, isDump := DumpPID(file)
	_, isMap := MapPID(file)
	return isDump || isMap
}

func pidIn(file, prefix, suffix string) (int, bool) {
	name, ok := strings.CutPrefix(strings.TrimSuffix(baseName(file), ".gz"), prefix)
	if !ok || !strings.HasSuffix(name, suffix) {
		return 0, false
	}
	pid, err := strconv.ParseUint(name[:strings.IndexAny(name, ".-")], 10, 31)
	if err != nil {
		return 0, false
	}
	return int(pid), true
}

// HoldsGeneratedCode reports whether an executable mapping of this name is memory
// that a JIT may write to. .NET and PHP map theirs twice, from a file in memory.
func HoldsGeneratedCode(file string) bool {
	for _, prefix := range [...]string{"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[anon", "[heap]", "/memfd:", "/dev/shm/"} {
		if strings.HasPrefix(file, prefix) {
			return true
		}
	}
	return false
}
