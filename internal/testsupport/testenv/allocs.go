package testenv

import (
	"runtime/debug"
	"slices"
	"testing"
)

// PooledAllocs is testing.AllocsPerRun for code that borrows from a sync.Pool. The race
// detector has pools drop items at random, so there f is run and nothing is counted.
func PooledAllocs(runs int, f func()) float64 {
	allocs := testing.AllocsPerRun(runs, f)
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 0
	}
	return allocs
}
