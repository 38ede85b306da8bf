package symbolize

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/unwind"
)

// sampleOf makes a sample from its addresses, innermost first: "a+b" is a
// inlined in b, and "?" has no name.
func sampleOf(stack ...string) *Sample {
	s := new(Sample)
	for _, names := range stack {
		at := Location{Result: Result{Origin: OriginNative, Module: "m"}}
		if names == "?" {
			at.Reason, at.Region = ReasonGap, "between f and g"
		} else {
			for name := range strings.SplitSeq(names, "+") {
				at.Frames = append(at.Frames, Frame{Function: name, Symbol: name})
			}
		}
		s.Stack = append(s.Stack, at)
	}
	return s
}

func rowsOf(r *Report) (rows []string) {
	for _, f := range r.Functions {
		rows = append(rows, strings.TrimSpace(fmt.Sprintf("%d/%d %s %s", f.Self, f.Total, f.Function, f.Tier)))
	}
	return rows
}

func TestTallyCountsEachSampleOnce(t *testing.T) {
	tally := Tally{CallerDepth: 2}
	guess := sampleOf("leaf", "?", "main")
	guess.Stack[0].Flags, guess.Count, guess.Stop, guess.State = FlagAmbiguous|FlagClockMismatch, 3, unwind.StopStackCut, "gc"
	for _, s := range []*Sample{sampleOf("leaf+walk", "walk", "walk", "main"), guess, sampleOf("?", "main"), sampleOf("?"), sampleOf()} {
		tally.Add(s)
	}
	r := tally.Report()
	tally.Add(sampleOf("?"))

	assert.Equal(t, []int64{7, 4, 3}, []int64{r.Samples, r.Named, r.Guessed})
	assert.Equal(t, map[Reason]int64{ReasonGap: 3}, r.UnnamedCallers)
	assert.Equal(t, []string{"4/4 leaf", "0/5 main", "0/1 walk"}, rowsOf(r))
	assert.Equal(t, map[Reason]int64{ReasonGap: 2, ReasonUnmapped: 1}, r.Missed)
	assert.Equal(t, map[Flags]int64{FlagAmbiguous: 3, FlagClockMismatch: 3}, r.Flags)
	assert.Equal(t, map[unwind.Stop]int64{unwind.StopStackCut: 3}, r.Stops)
	assert.Equal(t, map[string]int64{"gc": 3}, r.States)

	main, walk := &r.Functions[1], &r.Functions[2]
	assert.Equal(t, MissCount{ReasonGap, "m", "between f and g", nil, 2, []CallerCount{{main, 1, nil}}}, r.Misses[0])
	assert.Equal(t, []CallerCount{
		{nil, 3, []CallerCount{{main, 3, nil}}},
		{walk, 1, []CallerCount{{walk, 1, nil}}},
	}, r.Functions[0].Callers)
}

func TestTallyFindsWhereNativeCodeWasEntered(t *testing.T) {
	var tally Tally
	s := sampleOf("write", "inner+Runtime_Print", "script", "Invoke", "outerScript")
	s.Stack[2].Origin, s.Stack[4].Origin = OriginJIT, OriginJIT
	tally.Add(s)
	tally.Add(&Sample{Stack: s.Stack[2:]})
	for _, f := range tally.Report().Functions {
		assert.Equal(t, map[string]int64{"Runtime_Print": 1}[f.Function], f.Entered, f.Function)
	}
}

func TestTallyTiers(t *testing.T) {
	written := func(name, tier string) Frame { return Frame{Function: name, Symbol: name, Tier: tier} }
	logged := func(line int, tier string) Frame { return Frame{Function: "g", File: "a.js", Line: line, Tier: tier} }
	frames := []Frame{
		written("JS:*f a.js:1:2", "turbofan"), written("JS:^f a.js:1:2", "baseline"),
		logged(5, "turbofan"), logged(5, "baseline"), logged(9, "baseline"),
	}
	for tiers, want := range map[Tiers][]string{
		TiersAsNamed: {"2/2 g", "1/1 JS:*f a.js:1:2", "1/1 JS:^f a.js:1:2", "1/1 g"},
		TiersMerged:  {"2/2 f", "2/2 g", "1/1 g"},
		TiersApart:   {"1/1 f baseline", "1/1 f turbofan", "1/1 g baseline", "1/1 g turbofan", "1/1 g baseline"},
	} {
		tally := Tally{Tiers: tiers}
		for _, f := range frames {
			tally.Add(&Sample{Stack: []Location{{Result: Result{Origin: OriginJIT, Frames: []Frame{f}}}}})
		}
		assert.Equal(t, want, rowsOf(tally.Report()))
	}
}

func TestTallyOfKnownFunctionsAllocatesNothing(t *testing.T) {
	tally, s := Tally{CallerDepth: 2}, sampleOf("leaf+walk", "?", "main")
	require.Empty(t, tally.Report().Functions)
	assert.Zero(t, testing.AllocsPerRun(100, func() { tally.Add(s) }))
}
