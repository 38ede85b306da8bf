package settings

// JIT holds the options that concern generated code.
type JIT struct {
	PerfMaps []PerfMap
	Jitdumps []string
	JVMLogs  []string
	// Clock is a symbolize.Clock, or nil.
	Clock any
	// Follow is the clock for following JIT maps, or nil not to follow.
	Follow func() uint64
	// Recording is how a reader tells a symbolize.Processes of the recording as a
	// whole, or nil.
	Recording any
}

// MapsGiven reports whether the options name any JIT's files.
func (j *JIT) MapsGiven() bool { return len(j.PerfMaps)+len(j.Jitdumps)+len(j.JVMLogs) > 0 }

// PerfMap is a perf map, or a folder of them, and the time of the snapshot.
type PerfMap struct {
	Path string
	Time uint64
}

// Record is what choosing among JIT maps needs of one record of a recording.
type Record struct {
	Kind RecordKind
	PID  int
	Time uint64
	// Path, Start and End are a mapping's.
	Path       string
	Start, End uint64
	// Addresses are a sample's in user space, each within its instruction.
	Addresses []uint64
}

// RecordKind says what a Record tells of its process.
type RecordKind int

// The kinds.
const (
	RecordOther   RecordKind = iota
	RecordStart              // it began a program, by fork or exec
	RecordMapping            // it made an executable mapping
	RecordExit               // its first thread ended
)
