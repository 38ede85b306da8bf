package symbolize

import "github.com/symreplay/symreplay/internal/settings"

// WithPerfMap names a recording's perf map, or a folder of timed snapshots of
// one. Repeat it for several snapshots, each with the time at which it was
// taken, or zero if that is unknown. With this or WithJitdump, no other maps
// are looked for.
func WithPerfMap(path string, taken Time) Option {
	return func(s *settings.Settings) {
		s.PerfMaps = append(s.PerfMaps, settings.PerfMap{Path: path, Time: uint64(taken)})
	}
}

// WithJitdump names a recording's jitdump. Repeat it for several processes.
// With this or WithPerfMap, no other maps are looked for.
func WithJitdump(path string) Option {
	return func(s *settings.Settings) { s.Jitdumps = append(s.Jitdumps, path) }
}

// WithJVMLog names the log that a recording's JVM wrote with -XX:+LogCompilation.
// Repeat it for several JVMs. Their perf maps are still looked for, for the stubs.
func WithJVMLog(path string) Option {
	return func(s *settings.Settings) { s.JVMLogs = append(s.JVMLogs, path) }
}
