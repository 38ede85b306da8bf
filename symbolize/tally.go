package symbolize

import (
	"cmp"

	"github.com/symreplay/symreplay/perfmap"
	"github.com/symreplay/symreplay/unwind"
)

// Tiers says whether a function that a JIT compiled in several ways is one row
// or several.
type Tiers uint8

const (
	// TiersAsNamed goes by Frame.Function. A perf map or a jitdump has the tier
	// in the name, so its tiers are apart; a V8 log's are merged.
	TiersAsNamed Tiers = iota
	// TiersMerged gives one row to a function, under its bare name.
	TiersMerged
	// TiersApart gives a row to each tier of a function.
	TiersApart
)

// A Tally counts samples by function, so that each sample is counted exactly
// once: under the function at its sampled address, or under the reason why
// that has no name. Its memory grows with the distinct functions and callers,
// not with the samples.
//
// The zero Tally is ready. Set its fields before the first Add. It is for one
// goroutine at a time.
type Tally struct {
	Tiers Tiers
	// CallerDepth is how many levels of callers to keep for each function.
	CallerDepth int

	sums   Report // all but its rows
	serial uint64 // of the sample being added
	seen   map[functionKey]*functionRow
	rows   map[functionKey]*functionRow // by merged key; the same rows as in seen
	misses map[missKey]*missRow
	// recent spares most frames the hashing of their names. It is indexed by
	// address, and a key made of the same strings compares by pointer.
	recent *[1 << recentBits]recentRow
	chain  []*functionRow // the sample's innermost functions; nil for an unnamed one
}

const recentBits = 11

type recentRow struct {
	key functionKey
	row *functionRow
}

type functionKey struct {
	function, module, file, tier string
	line                         int
}

type functionRow struct {
	FunctionCount
	counted uint64 // the serial of the last sample in Total
	callers callerTree
}

type callerTree struct {
	samples int64
	callers map[*functionRow]*callerTree
}

type missRow struct {
	MissCount
	callers callerTree
}

type missKey struct {
	reason         Reason
	module, region string
}

func (t *Tally) init() {
	t.seen, t.rows, t.misses = map[functionKey]*functionRow{}, map[functionKey]*functionRow{}, map[missKey]*missRow{}
	t.recent = new([1 << recentBits]recentRow)
	t.sums = Report{
		Missed: map[Reason]int64{}, UnnamedCallers: map[Reason]int64{}, States: map[string]int64{}, Events: map[string]int64{},
		Stops: map[unwind.Stop]int64{}, Origins: map[Origin]int64{}, Flags: map[Flags]int64{},
	}
}

// Add counts s. It keeps nothing of s but strings.
func (t *Tally) Add(s *Sample) {
	if t.seen == nil {
		t.init()
	}
	n, sums := s.Count, &t.sums
	if n == 0 {
		n = 1
	}
	sums.Samples += n
	if s.State != "" {
		sums.States[s.State] += n
	}
	if s.Event != "" {
		sums.Events[s.Event] += n
	}
	if s.Stop != 0 {
		sums.Stops[s.Stop] += n
	}
	t.addTotals(s.Stack, n)
	switch {
	case len(s.Stack) == 0:
		t.addMiss(&Result{Region: "no address was recorded"}, n)
	case len(s.Stack[0].Frames) == 0:
		t.addMiss(&s.Stack[0].Result, n)
	default:
		t.addSelf(&s.Stack[0].Result, n)
	}
}

// addTotals counts the sample once for each function in it, and fills t.chain.
func (t *Tally) addTotals(stack []Location, n int64) {
	t.serial++
	t.chain = t.chain[:0]
	var unnamedCaller Reason
	native := true // so far
	for i := range stack {
		at := &stack[i]
		if len(at.Frames) == 0 {
			if i > 0 && unnamedCaller == "" {
				unnamedCaller = cmp.Or(at.Reason, ReasonUnmapped)
			}
			t.chain = append(t.chain, nil)
		} else if native && at.Origin.generated() {
			if native = false; i > 0 && t.chain[len(t.chain)-1] != nil {
				t.chain[len(t.chain)-1].Entered += n
			}
		}
		for j := range at.Frames {
			row := t.row(at, j)
			if row.counted != t.serial {
				row.counted = t.serial
				row.Total += n
			}
			t.chain = append(t.chain, row)
		}
	}
	if unnamedCaller != "" {
		t.sums.UnnamedCallers[unnamedCaller] += n
	}
}

func (t *Tally) addSelf(res *Result, n int64) {
	row := t.chain[0]
	row.Self += n
	t.sums.Named += n
	t.sums.Origins[res.Origin] += n
	if res.Flags != 0 {
		row.Guessed += n
		t.sums.Guessed += n
		for rest := res.Flags; rest != 0; rest &= rest - 1 {
			t.sums.Flags[rest&-rest] += n
		}
	}
	t.addCallers(&row.callers, n)
}

func (t *Tally) addCallers(tree *callerTree, n int64) {
	for depth, caller := range t.chain[min(1, len(t.chain)):] {
		if depth >= t.CallerDepth {
			return
		}
		next := tree.callers[caller]
		if next == nil {
			if next = new(callerTree); tree.callers == nil {
				tree.callers = map[*functionRow]*callerTree{}
			}
			tree.callers[caller] = next
		}
		next.samples += n
		tree = next
	}
}

func (t *Tally) addMiss(res *Result, n int64) {
	key := missKey{cmp.Or(res.Reason, ReasonUnmapped), res.Module, res.Region}
	row := t.misses[key]
	if row == nil {
		row = &missRow{MissCount: MissCount{Reason: key.reason, Module: key.module, Region: key.region, Err: res.Err}}
		t.misses[key] = row
	}
	row.Samples += n
	t.sums.Missed[key.reason] += n
	t.addCallers(&row.callers, n)
}

func (o Origin) generated() bool { return o == OriginJIT || o == OriginBuiltin }

// row returns the row of an address's frame i.
func (t *Tally) row(at *Location, i int) *functionRow {
	f := &at.Frames[i]
	key := functionKey{function: f.Function, module: at.Module}
	if at.Origin.generated() && f.Function != f.Symbol && !f.Inlined {
		// A V8 log gives bare names, so only where they are defined tells two
		// functions apart. A name as written holds that itself.
		key.file, key.line = f.File, f.Line
	}
	if t.Tiers == TiersApart {
		key.tier = f.Tier
	}
	recent := &t.recent[(at.Addr+uint64(i)<<40)*0x9e3779b97f4a7c15>>(64-recentBits)]
	if recent.row == nil || recent.key != key {
		*recent = recentRow{key, t.rowByKey(key, at.Origin, f)}
	}
	return recent.row
}

func (t *Tally) rowByKey(key functionKey, origin Origin, f *Frame) *functionRow {
	row := t.seen[key]
	if row != nil {
		return row
	}
	merged := key
	if origin.generated() && f.Function == f.Symbol && t.Tiers != TiersAsNamed {
		name := perfmap.ParseName(f.Function)
		merged.function, merged.file, merged.line = cmp.Or(name.Function, "<anonymous>"), name.File, name.Line
	}
	if row = t.rows[merged]; row == nil {
		row = &functionRow{FunctionCount: FunctionCount{
			Function: merged.function, Module: merged.module, File: merged.file, Line: merged.line, Tier: merged.tier, Origin: origin,
		}}
		t.rows[merged] = row
	}
	t.seen[key] = row
	return row
}
