package tally

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/symreplay/symreplay/internal/function"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/weight"
	"github.com/symreplay/symreplay/unwind"
)

// Report is what a Tally has counted. Every figure counts samples; Weights has
// their periods.
type Report struct {
	// Samples is Named plus the sum of Missed. Both judge the sampled address
	// alone.
	Samples int64
	Named   int64
	Missed  map[model.Reason]int64

	// Origins splits Named by the kind of code.
	Origins map[model.Origin]int64
	// Guessed is how many of Named bear a flag that doubts the name, which is any
	// but FlagCallerInferred. Flags counts them under each such flag that they bear.
	Guessed int64
	Flags   map[model.Flags]int64

	// States, Events and Stops each split, afresh, the samples that have one.
	States map[string]int64
	Events map[string]int64
	Stops  map[unwind.Stop]int64
	// UnnamedCallers counts the samples that have a caller without a name, by
	// the innermost one's reason.
	UnnamedCallers map[model.Reason]int64
	// GuessedCallers counts the samples that have a caller whose name is a guess,
	// under each flag that such a caller bears.
	GuessedCallers map[model.Flags]int64
	// InferredCallers counts the samples with FlagCallerInferred anywhere in their
	// stack, which may therefore lack a caller.
	InferredCallers int64
	// Folded counts the samples whose innermost frame Tally.Fold charged to another.
	Folded map[Fold]int64

	// Functions is ordered by Self, largest first. Self adds up to Named.
	Functions []FunctionCount
	// Misses is ordered by Samples, largest first. They add up to Missed's sum.
	Misses []MissCount
	// Lines and Modules are there if the Tally asked for them, largest Self first. Lines
	// has only the samples whose line is known.
	Lines   []LineCount
	Modules []ModuleCount

	// Weights has the same rows in the same order, with the sum of the samples'
	// periods in place of each count. It is nil if no period is known, or if the
	// samples are of several events, whose periods have no sum.
	Weights *Report
	// Weighted says that the periods differ, so that only Weights gives true
	// shares. Functions, Misses and Callers are then ordered by weight.
	Weighted bool
}

// FunctionCount is one function's row of a Report.
type FunctionCount struct {
	// Module has a star, as in "/tmp/perf-*.map", if several processes ran the
	// function from JIT maps of their own.
	Function, Module string
	// File, Line and Column say where the function is defined, if that is known and
	// its name does not say it.
	File         string
	Line, Column int
	// Tier is set with TiersApart.
	Tier   string
	Origin model.Origin
	// Self counts the samples whose innermost frame, inlined or not, this is.
	// Guessed is how many of those bear a flag that doubts the name.
	Self, Guessed int64
	// Total counts the samples with the function anywhere in the stack, once
	// each however often it recurs. GuessedTotal is in how many of those its name
	// is a guess.
	Total, GuessedTotal int64
	// Entered counts the samples in native code that a JIT's code entered by
	// calling this function.
	Entered int64
	// Callers splits Self by who called, largest first, to Tally.CallerDepth.
	Callers []CallerCount
	// TotalCallers does so for Total. It leaves out the function's calls of itself, and
	// a sample counts for every other caller that the function has in its stack.
	TotalCallers []CallerCount

	function *function.Function
}

// Labels returns function.Labels for rows of one Tally and its parts.
func Labels(rows []*FunctionCount, width int) map[*FunctionCount]string {
	var functions []*function.Function
	indexes := map[*function.Function]int{}
	for _, row := range rows {
		if _, seen := indexes[row.function]; !seen {
			indexes[row.function] = len(functions)
			functions = append(functions, row.function)
		}
	}
	texts, labels := function.Labels(functions, width), make(map[*FunctionCount]string, len(rows))
	for _, row := range rows {
		labels[row] = texts[indexes[row.function]]
	}
	return labels
}

// CallerCount is one caller's share of the samples in its callee.
type CallerCount struct {
	// Function is the caller's row in the same Report; nil if it has no name.
	Function *FunctionCount
	Samples  int64
	Callers  []CallerCount
	// Inferred is in how many of Samples the step to this caller is a guess, so that
	// another function may lie between it and its callee.
	Inferred int64
}

// MissCount is one unnamed stretch's row of a Report.
type MissCount struct {
	Reason         model.Reason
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
	hasWeights := t.all.Weight > 0 && len(t.events.sums) <= 1
	order := ranking{byWeight: hasWeights && t.periods.Differ}
	functions := slices.SortedFunc(slices.Values(t.functions.list), order.functions)
	misses := slices.SortedFunc(maps.Values(t.misses), func(a, b *missRow) int {
		return cmp.Or(order.amounts(a.tree.amount, b.tree.amount), cmp.Compare(a.reason, b.reason), cmp.Compare(a.module, b.module), cmp.Compare(a.region, b.region))
	})
	rows := sortedRows{order, functions, misses, t.lines.sorted(order, t.fewLines), t.modules.sorted(order)}
	r := t.report(&rows, false)
	if hasWeights {
		r.Weights, r.Weighted = t.report(&rows, true), order.byWeight
	}
	return r
}

type sortedRows struct {
	order     ranking
	functions []*functionRow
	misses    []*missRow
	lines     []*lineRow
	modules   []*moduleRow
}

// report gives the rows' counts, or their weights.
func (t *Tally) report(rows *sortedRows, weights bool) *Report {
	r := &Report{
		Samples: t.all.Of(weights), Named: t.named.Of(weights), Missed: t.missed.of(weights),
		Origins: t.origins.of(weights), Guessed: t.guessed.Of(weights), Flags: t.flags.of(weights),
		States: t.states.of(weights), Events: t.events.of(weights), Stops: t.stops.of(weights),
		UnnamedCallers: t.unnamedCallers.of(weights), GuessedCallers: t.guessedCallers.of(weights),
		InferredCallers: t.inferredCallers.Of(weights), Folded: t.folded.of(weights),
		Functions: make([]FunctionCount, len(rows.functions)),
	}
	copies := make([]*FunctionCount, len(t.functions.byIndex))
	for i, row := range rows.functions {
		copies[row.Index] = &r.Functions[i]
	}
	var callersOf func(*callerTree) []CallerCount
	callersOf = func(tree *callerTree) (list []CallerCount) {
		for _, row := range rows.order.callers(tree) {
			next := tree.callers[row]
			caller := CallerCount{Samples: next.amount.Of(weights), Callers: callersOf(next), Inferred: next.inferred.amount.Of(weights)}
			if row != nil {
				caller.Function = copies[row.Index]
			}
			list = append(list, caller)
		}
		return list
	}
	for i, row := range rows.functions {
		r.Functions[i] = FunctionCount{
			Function: row.Name, Module: row.module, File: row.File, Line: row.Line, Column: row.Column, Tier: row.Tier, Origin: row.Origin,
			Self: row.self.amount.Of(weights), Guessed: row.guessed.Of(weights),
			Total: row.total.amount.Of(weights), GuessedTotal: row.guessedTotal.amount.Of(weights),
			Entered: row.entered.Of(weights), Callers: callersOf(&row.self), TotalCallers: callersOf(&row.total), function: row.Function,
		}
	}
	for _, row := range rows.misses {
		r.Misses = append(r.Misses, MissCount{row.reason, row.module, row.region, row.err, row.tree.amount.Of(weights), callersOf(&row.tree)})
	}
	r.Lines = slices.Grow(r.Lines, len(rows.lines))
	for _, row := range rows.lines {
		r.Lines = append(r.Lines, LineCount{copies[row.function.Index], row.file, row.line, row.self.Of(weights), row.guessed.Of(weights)})
	}
	for _, row := range rows.modules {
		r.Modules = append(r.Modules, ModuleCount{row.module, row.self.Of(weights), row.total.amount.Of(weights)})
	}
	return r
}

func (s *split[K]) of(weights bool) map[K]int64 {
	figures := make(map[K]int64, len(s.sums))
	for key, sum := range s.sums {
		figures[key] = sum.Of(weights)
	}
	return figures
}

// A ranking puts the largest rows first.
type ranking struct{ byWeight bool }

func (r ranking) amounts(a, b weight.Amount) int {
	return cmp.Compare(b.Of(r.byWeight), a.Of(r.byWeight))
}

func (r ranking) functions(a, b *functionRow) int {
	if c := cmp.Or(r.amounts(a.self.amount, b.self.amount), r.amounts(a.total.amount, b.total.amount)); c != 0 {
		return c
	}
	if c := strings.Compare(a.SortKey(), b.SortKey()); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.module, b.module), cmp.Compare(a.File, b.File),
		cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Tier, b.Tier), cmp.Compare(a.Index, b.Index))
}

func (r ranking) callers(tree *callerTree) []*functionRow {
	if len(tree.callers) == 0 {
		return nil
	}
	unnamed := &functionRow{Function: new(function.Function)}
	return slices.SortedFunc(maps.Keys(tree.callers), func(a, b *functionRow) int {
		if c := r.amounts(tree.callers[a].amount, tree.callers[b].amount); c != 0 {
			return c
		}
		return r.functions(cmp.Or(a, unnamed), cmp.Or(b, unnamed))
	})
}
