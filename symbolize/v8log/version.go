package v8log

import "bytes"

// version is the V8 that wrote a log. The zero value is a log that does not say.
type version struct {
	major, minor uint64
	embedder     bool // the line has a part such as "-node.38"
}

func parseVersion(f *fields) version {
	v := version{major: f.decimal(), minor: f.decimal()}
	v.embedder = bytes.Contains(f.rest, []byte(",-"))
	return v
}

func (v version) before(major, minor uint64) bool {
	return v.major != 0 && (v.major < major || v.major == major && v.minor < minor)
}

// mayMoveObjects reports whether a move may give the address of the heap object
// in place of that of its first instruction.
func (v version) mayMoveObjects() bool { return v.major == 0 || v.before(8, 4) }

// The values of v8::StateTag, as each node's v8.h has them.
var (
	statesNode8  = []string{"js", "gc", "compiler", "other", "external", "idle", "parser", "bytecode-compiler"}
	statesNode9  = []string{"js", "gc", "parser", "bytecode-compiler", "compiler", "other", "external", "idle"}
	statesNode14 = []string{"js", "gc", "parser", "bytecode-compiler", "compiler", "other", "external", "atomics-wait", "idle", "logging", "idle-external"}
)

// These two have one value in every version.
const (
	stateJS = 0
	stateGC = 1
)

func (v version) states() []string {
	switch {
	// Node 8 reordered V8 6.2's states to keep its ABI; node 9 did not.
	case v.before(6, 2), v.before(6, 3) && !v.embedder:
		return statesNode8
	case v.before(8, 1):
		return statesNode9
	}
	return statesNode14
}
