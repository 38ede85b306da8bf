package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/unwindtest"
	"github.com/symreplay/symreplay/unwind"
)

func TestScoreTellsExactStoppedAndFalse(t *testing.T) {
	set := unwindtest.Read(t, "../../../unwind/testdata/arm32/gcc-thumb")
	snapshots := set.In(t, "twin1")[:3]
	snapshots[1].Data = nil
	snapshots[2].Callers[0]++
	var got tally
	got.add(new(strings.Builder), "", snapshots, set.Layout(t, true))
	assert.Equal(t, "33.3 / 33.333", got.String())
	assert.ErrorContains(t, table{"arm gcc": {"sync-symbols": got}}.print(new(strings.Builder)), "1 false")
}

func TestVariantWithoutTablesHasNone(t *testing.T) {
	for _, name := range []string{"arm32/gcc-thumb", "cpu64/amd64-gcc"} {
		set := unwindtest.Read(t, "../../../unwind/testdata/"+name)
		bare, err := unwindtest.WithoutTables(set.Modules)
		require.NoError(t, err)
		layout, err := unwindtest.Map(bare, false)
		require.NoError(t, err)
		s := set.In(t, "leaf")[0]
		frames, _ := new(unwind.Walker).Walk(layout, s.Regs(true), s.Stack(), nil)
		require.Greater(t, len(frames), 1)
		for _, f := range frames {
			assert.NotRegexp(t, "cfi|exidx", f.Method.String(), name)
		}
	}
}
