package tally

import (
	"cmp"
	"slices"

	"github.com/symreplay/symreplay/internal/function"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/internal/weight"
	"github.com/symreplay/symreplay/unwind"
)

// A Tally counts samples by function, so that each sample is counted exactly
// once: under the function at its sampled address, or under the reason why
// that has no name. It sums their periods too. Its memory grows with the
// distinct addresses and callers, not with the samples.
//
// The zero Tally is ready. Set its fields before the first Add. It is for one
// goroutine at a time.
type Tally struct {
	Tiers function.Tiers
	// Fold says which frames are charged to a caller. The innermost address that
	// is left then takes the place of the sampled one in every figure.
	Fold Fold
	// CallerDepth is how many levels of callers to keep for each function.
	CallerDepth int
	// ByLine and ByModule ask for Report.Lines and Report.Modules.
	ByLine, ByModule bool

	// fewLines, unless it is zero, is as in LimitLines.
	fewLines int

	periods                              weight.Periods
	all, named, guessed, inferredCallers weight.Amount
	missed, unnamedCallers               split[model.Reason]
	flags, guessedCallers                split[model.Flags]
	states, events                       split[string]
	origins                              split[model.Origin]
	stops                                split[unwind.Stop]
	folded                               split[Fold]

	serial    uint64 // of the sample being added
	functions functionRows
	lines     lineRows
	modules   moduleRows
	folder    Folder
	stack     sample.Stack
	misses    map[missKey]*missRow
	chain     []link // the sample's functions, innermost first
}

// NewPart returns an empty Tally with the settings of whole, for some of its samples.
// Their Reports can be labelled together, since they agree on what a function is.
func NewPart(whole *Tally) Tally {
	return Tally{
		Tiers: whole.Tiers, Fold: whole.Fold, CallerDepth: whole.CallerDepth, ByLine: whole.ByLine, ByModule: whole.ByModule,
		fewLines: whole.fewLines, functions: functionRows{table: whole.table()},
	}
}

// LimitLines lets t's Reports leave out all but the n hottest lines, and those of JIT code.
func LimitLines(t *Tally, n int) { t.fewLines = n }

func (t *Tally) table() *function.Table {
	if t.functions.table == nil {
		t.functions.table = &function.Table{Tiers: t.Tiers}
	}
	return t.functions.table
}

// A split divides samples by one of their properties.
type split[K comparable] struct {
	sums map[K]*weight.Amount
	// last is the sum of lastKey, which is mostly the next key too.
	lastKey K
	last    *weight.Amount
}

func (s *split[K]) add(key K, n weight.Amount) {
	if s.last == nil || key != s.lastKey {
		s.lastKey, s.last = key, s.sums[key]
	}
	if s.last == nil {
		if s.sums == nil {
			s.sums = map[K]*weight.Amount{}
		}
		s.last = new(weight.Amount)
		s.sums[key] = s.last
	}
	s.last.Add(n)
}

func addEachFlag(s *split[model.Flags], flags model.Flags, n weight.Amount) {
	for rest := flags; rest != 0; rest &= rest - 1 {
		s.add(rest&-rest, n)
	}
}

type missRow struct {
	missKey
	err  error
	tree callerTree
}

type missKey struct {
	reason         model.Reason
	module, region string
}

// Add counts s. It keeps nothing of s but strings.
func (t *Tally) Add(s *sample.Sample) {
	n := t.periods.Note(s.Count, s.Period)
	t.all.Add(n)
	if s.State != "" {
		t.states.add(s.State, n)
	}
	if s.Event != "" {
		t.events.add(s.Event, n)
	}
	if s.Stop != 0 {
		t.stops.add(s.Stop, n)
	}
	t.serial++
	t.stack.Read(s)
	if t.ByModule {
		t.modules.add(&t.stack, t.serial, n)
	}
	if t.stack.Len() == 0 {
		t.chain = t.chain[:0]
		t.addMiss(&model.Result{Region: "no address was recorded"}, n)
		return
	}
	t.table()
	charged := 0
	if t.stack.Plain && t.CallerDepth == 0 {
		t.addPlainTotals(n)
	} else {
		charged = t.addTotals(n)
	}
	at := t.stack.Brief(charged)
	if charged > 0 {
		t.folded.add(FoldInterpreter, n)
	} else if at.HasInlined() && t.Fold&FoldInlined != 0 {
		t.folded.add(FoldInlined, n)
	}
	if !at.Named() {
		t.addMiss(&t.stack.At(charged).Result, n)
	} else {
		t.addSelf(charged, n)
	}
}

// addPlainTotals is addTotals for a plain stack whose callers are not kept, in a fifth of the
// time. It leaves only the first function in t.chain.
func (t *Tally) addPlainTotals(n weight.Amount) {
	stack, serial := &t.stack, t.serial
	for i := range stack.Len() {
		id := stack.Brief(i).ID()
		rows := t.functions.byID.Find(id)
		if rows == nil {
			rows = t.functions.add(stack.At(i), id, t.Fold)
		}
		innermost := rows.outer
		innermost.total.add(serial, n)
		if rows.inlined != nil && len(*rows.inlined) > 0 {
			innermost = (*rows.inlined)[0].row
			for _, l := range *rows.inlined {
				l.row.total.add(serial, n)
			}
		}
		if i == 0 {
			t.chain = append(t.chain[:0], link{row: innermost})
		}
	}
}

// addTotals counts the sample once for each function in it, fills t.chain, and
// returns the index of the address that the sample is charged to.
func (t *Tally) addTotals(n weight.Amount) (charged int) {
	t.folder.Fold = t.Fold
	hidden := Hidden(&t.folder, &t.stack)
	charged = slices.Index(hidden, false)
	chain := t.chain[:0]
	var unnamedCaller model.Reason
	var anyFlags, callerFlags model.Flags
	native := true    // so far
	inferred := false // a step since the last frame that is shown
	for i := range hidden {
		at := t.stack.Brief(i)
		anyFlags |= at.AllFlags()
		inferred = inferred || at.AllFlags()&model.FlagCallerInferred != 0
		if hidden[i] {
			continue
		}
		if !at.Named() {
			if i != charged && unnamedCaller == "" {
				unnamedCaller = cmp.Or(t.stack.At(i).Reason, model.ReasonUnmapped)
			}
			chain, inferred = append(chain, link{inferred: inferred}), false
			continue
		}
		if native && function.IsGenerated(at.Origin()) {
			native = false
			if i != charged && chain[len(chain)-1].row != nil {
				chain[len(chain)-1].row.entered.Add(n)
			}
		}
		rows := t.functions.byID.Find(at.ID())
		if rows == nil {
			rows = t.functions.add(t.stack.At(i), at.ID(), t.Fold)
		}
		start := len(chain)
		if rows.inlined != nil {
			chain = append(chain, *rows.inlined...)
		}
		chain = append(chain, link{row: rows.outer})
		chain[start].inferred, inferred = inferred, false
		if at.AllFlags()&^model.FlagCallerInferred != 0 {
			if doubts := t.addGuesses(chain[start:], at.AllFlags(), n); i != charged {
				callerFlags |= doubts
			}
		}
	}
	t.chain = chain
	t.addChain(n)
	if unnamedCaller != "" {
		t.unnamedCallers.add(unnamedCaller, n)
	}
	if anyFlags&model.FlagCallerInferred != 0 {
		t.inferredCallers.Add(n)
	}
	addEachFlag(&t.guessedCallers, callerFlags, n)
	return charged
}

// addGuesses counts the functions of one address whose names its flags doubt. It returns
// the doubts about the innermost.
func (t *Tally) addGuesses(links []link, flags model.Flags, n weight.Amount) model.Flags {
	for i, l := range links {
		if function.DoubtsIn(flags, i == len(links)-1) != 0 {
			l.row.guessedTotal.add(t.serial, n)
		}
	}
	return function.DoubtsIn(flags, len(links) == 1)
}

// addChain adds the sample to the total of each function in t.chain, with its callers.
func (t *Tally) addChain(n weight.Amount) {
	for _, l := range t.chain {
		if l.row != nil {
			l.row.total.add(t.serial, n)
		}
	}
	for i := 0; t.CallerDepth > 0 && i < len(t.chain); i++ {
		if row, callers := t.chain[i].row, t.callersOf(i); row != nil && len(callers) > 0 && callers[0].row != row {
			row.total.addCallers(callers, t.serial, n)
		}
	}
}

// addSelf counts the sample under a named address of its stack, the first of t.chain.
func (t *Tally) addSelf(i int, n weight.Amount) {
	at, row := t.stack.Brief(i), t.chain[0].row
	t.named.Add(n)
	t.origins.add(at.Origin(), n)
	if doubts := function.DoubtsIn(at.AllFlags(), !at.HasInlined() || t.Fold&FoldInlined != 0); doubts != 0 {
		row.guessed.Add(n)
		t.guessed.Add(n)
		addEachFlag(&t.flags, doubts, n)
	}
	row.self.add(t.serial, n)
	row.self.addCallers(t.callersOf(0), t.serial, n)
	if !t.ByLine {
		return
	}
	rows := t.functions.byID.Find(at.ID())
	if rows != nil && rows.line != nil {
		rows.line.add(at.AllFlags(), n)
		return
	}
	whole := t.stack.At(i)
	line := t.lines.of(row, &whole.Result, t.Fold.firstFrame(whole))
	line.add(at.AllFlags(), n)
	if rows != nil {
		rows.line = line
	}
}

// callersOf returns as many callers of t.chain[i] as are kept.
func (t *Tally) callersOf(i int) []link {
	callers := t.chain[min(i+1, len(t.chain)):]
	return callers[:min(len(callers), max(t.CallerDepth, 0))]
}

func (t *Tally) addMiss(res *model.Result, n weight.Amount) {
	key := missKey{cmp.Or(res.Reason, model.ReasonUnmapped), res.Module, res.Region}
	row := t.misses[key]
	if row == nil {
		if t.misses == nil {
			t.misses = map[missKey]*missRow{}
		}
		row = &missRow{missKey: key, err: res.Err}
		t.misses[key] = row
	}
	t.missed.add(key.reason, n)
	row.tree.add(t.serial, n)
	row.tree.addCallers(t.callersOf(0), t.serial, n)
}
