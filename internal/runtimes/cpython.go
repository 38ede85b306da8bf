package runtimes

import "strings"

// CPython generates a trampoline for each Python function, which calls the
// interpreter. So every function has a frame, and all the time is below it.
var CPython = &Runtime{
	Name:      "CPython",
	binaries:  []string{"python", "python[23]*", "libpython*"},
	KeepsCode: true,
	split:     splitCPython,
	serves:    func(string) bool { return true },
	Remedies: Remedies{
		NoMap:      "run python with -X perf, or from 3.13 with -X perf_jit",
		NotInDump:  "python buffers its jitdump: read it after python has ended normally",
		StackStops: "run python 3.13 or later with -X perf_jit, whose jitdump has unwind tables",
	},
}

// splitCPython reads "py::qualname:file". A qualified name has no colon.
func splitCPython(written string) (Name, bool) {
	rest, ok := strings.CutPrefix(written, "py::")
	function, file, _ := strings.Cut(rest, ":")
	return Name{Function: function, File: file}, ok
}
