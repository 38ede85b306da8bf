package perfmap

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// PIDOf returns the process ID in the name of a file such as perf-42.map,
// perf-42.1000.map or jit-42.dump, or 0 if it has none.
func PIDOf(path string) int {
	kind, rest, _ := strings.Cut(filepath.Base(path), "-")
	digits, _, _ := strings.Cut(rest, ".")
	pid, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || kind != "perf" && kind != "jit" {
		return 0
	}
	return int(pid)
}

// processIdentity returns what tells a process from others that had its pid, its
// start time, or "" if there is no such process. Tests replace it, since they
// cannot choose a pid.
var processIdentity = func(pid int) string {
	if pid == 0 {
		return ""
	}
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// proc(5): field 22, counted past a name that may hold anything.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 20 {
		return ""
	}
	return fields[19]
}
