package unwind_test

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/unwindtest"
	"github.com/symreplay/symreplay/unwind"
)

var (
	armSets   = flag.String("arm-sets", "", "score the folders that match this `pattern`, as made by internal/testsupport/steptrace")
	armMisses = flag.Int("arm-misses", 0, "list a miss in each of this many functions, for each of -arm-sets")
)

// TestARMSets scores sets too large to check in, in every view.
func TestARMSets(t *testing.T) {
	if *armSets == "" {
		t.Skip("no -arm-sets given")
	}
	folders, err := filepath.Glob(*armSets)
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		set := unwindtest.Read(t, folder)
		for _, name := range slices.Sorted(maps.Keys(armViews)) {
			scoreARMSet(t, folder, name, set)
		}
	}
}

func scoreARMSet(t *testing.T, folder, viewName string, set *unwindtest.Set) {
	var w unwind.Walker
	var covered, missedCovered, missed, invented int
	listed := map[string]bool{}
	view := armViews[viewName]
	layout := armLayout(t, set, view)
	for _, s := range set.Snapshots {
		frames, stop := w.Walk(layout, s.Regs(!view.perf), s.Stack(), nil)
		exact, isFalse := s.Judge(frames, layout)
		if s.Covered {
			covered++
		}
		if exact {
			continue
		}
		missed++
		if kind := fmt.Sprint(s.Function, isFalse); !listed[kind] && len(listed) < *armMisses {
			listed[kind] = true
			t.Logf("  %s: false=%v stop=%v got %x, want %x", s.Function, isFalse, stop, unwindtest.Addrs(frames), s.Callers)
		}
		if s.Covered {
			missedCovered++
		}
		if isFalse {
			invented++
		}
	}
	t.Logf("%s, %s: not exact: %d of %d with tables, %d of all %d; false: %d",
		filepath.Base(folder), viewName, missedCovered, covered, missed, len(set.Snapshots), invented)
	assert.LessOrEqual(t, missedCovered, covered/1000)
	assert.LessOrEqual(t, invented, len(set.Snapshots)/1000)
}
