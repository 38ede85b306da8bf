package symbolize

import (
	"cmp"
	"maps"
	"slices"

	"github.com/symreplay/symreplay/unwind"
)

// Report is what a Tally has counted. Every figure counts samples, not periods.
type Report struct {
	// Samples is Named plus the sum of Missed. Both judge the sampled address
	// alone.
	Samples int64
	Named   int64
	Missed  map[Reason]int64

	// Origins splits Named by the kind of code.
	Origins map[Origin]int64
	// Guessed is how many of Named bear a flag. Flags counts them under each
	// single flag that they bear.
	Guessed int64
	Flags   map[Flags]int64

	// States, Events and Stops each split, afresh, the samples that have one.
	States map[string]int64
	Events map[string]int64
	Stops  map[unwind.Stop]int64
	// UnnamedCallers counts the samples that have a caller without a name, by
	// the innermost one's reason.
	UnnamedCallers map[Reason]int64

	// Functions is ordered by Self, largest first. Self adds up to Named.
	Functions []FunctionCount
	// Misses is ordered by Samples, largest first. They add up to Missed's sum.
	Misses []MissCount
}

// FunctionCount is one function's row of a Report.
type FunctionCount struct {
	Function, Module string
	// File and Line say where a JIT's function is defined, if its name does not.
	File string
	Line int
	// Tier is set with TiersApart.
	Tier   string
	Origin Origin
	// Self counts the samples whose innermost frame, inlined or not, this is.
	// Guessed is how many of those bear a flag.
	Self, Guessed int64
	// Total counts the samples with the function anywhere in the stack, once
	// each however often it recurs.
	Total int64
	// Entered counts the samples in native code that a JIT's code entered by
	// calling this function.
	Entered int64
	// Callers splits Self by who called, largest first, to Tally.CallerDepth.
	Callers []CallerCount
}

// CallerCount is one caller's share of the samples in its callee.
type CallerCount struct {
	// Function is the caller's row in the same Report; nil if it has no name.
	Function *FunctionCount
	Samples  int64
	Callers  []CallerCount
}

// MissCount is one unnamed stretch's row of a Report.
type MissCount struct {
	Reason         Reason
	Module, Region string
	// Err is the error behind the row's first miss, if there is one.
	Err     error
	Samples int64
	// Callers splits Samples as FunctionCount.Callers splits Self.
	Callers []CallerCount
}

// Report returns the counts so far, in a fixed order. It is a copy, which later
// calls of Add leave alone.
func (t *Tally) Report() *Report {
	if t.seen == nil {
		t.init()
	}
	r := t.sums
	r.Missed, r.Origins, r.Flags = maps.Clone(r.Missed), maps.Clone(r.Origins), maps.Clone(r.Flags)
	r.States, r.Events, r.Stops = maps.Clone(r.States), maps.Clone(r.Events), maps.Clone(r.Stops)
	r.UnnamedCallers = maps.Clone(r.UnnamedCallers)

	rows := slices.SortedFunc(maps.Values(t.rows), func(a, b *functionRow) int { return compareFunctions(&a.FunctionCount, &b.FunctionCount) })
	r.Functions = make([]FunctionCount, len(rows))
	copies := make(map[*functionRow]*FunctionCount, len(rows))
	for i, row := range rows {
		r.Functions[i], copies[row] = row.FunctionCount, &r.Functions[i]
	}
	for i, row := range rows {
		r.Functions[i].Callers = row.callers.counts(copies)
	}

	for _, miss := range t.misses {
		row := miss.MissCount
		row.Callers = miss.callers.counts(copies)
		r.Misses = append(r.Misses, row)
	}
	slices.SortFunc(r.Misses, func(a, b MissCount) int {
		return cmp.Or(cmp.Compare(b.Samples, a.Samples), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Module, b.Module), cmp.Compare(a.Region, b.Region))
	})
	return &r
}

func (tree *callerTree) counts(copies map[*functionRow]*FunctionCount) []CallerCount {
	var list []CallerCount
	for row, next := range tree.callers {
		list = append(list, CallerCount{copies[row], next.samples, next.counts(copies)})
	}
	unnamed := new(FunctionCount)
	slices.SortFunc(list, func(a, b CallerCount) int {
		if a.Samples != b.Samples {
			return cmp.Compare(b.Samples, a.Samples)
		}
		return compareFunctions(cmp.Or(a.Function, unnamed), cmp.Or(b.Function, unnamed))
	})
	return list
}

func compareFunctions(a, b *FunctionCount) int {
	if c := cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(b.Total, a.Total)); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(a.Function, b.Function), cmp.Compare(a.Module, b.Module),
		cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Tier, b.Tier))
}
