package settings

// JIT holds the options that concern generated code.
type JIT struct {
	PerfMaps []PerfMap
	Jitdumps []string
	// Clock is a symbolize.Clock, or nil.
	Clock any
	// Follow is the clock for following JIT maps, or nil not to follow.
	Follow func() uint64
}

// PerfMap is a perf map, or a folder of them, and the time of the snapshot.
type PerfMap struct {
	Path string
	Time uint64
}
