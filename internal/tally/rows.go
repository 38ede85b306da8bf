package tally

import (
	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/function"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/internal/weight"
)

// functionRows finds the row that a frame is counted in.
type functionRows struct {
	table   *function.Table
	list    []*functionRow
	byIndex []*functionRow // of the function in table; nil for one that only another Tally has seen
	byID    answers.Memo[locationRows]
}

// locationRows are the rows of an address's frames. Most have only the outermost.
type locationRows struct {
	outer   *functionRow
	inlined *[]link
	line    *lineRow // nil until a sample is charged to the address
}

// A link is one function of a sample's stack.
type link struct {
	row *functionRow // nil for an address without a name
	// inferred says that the step from its callee is a guess.
	inferred bool
}

// functionRow starts with the fields that every frame of a stack touches.
type functionRow struct {
	total callerTree
	self  callerTree

	guessedTotal     oncePerSample
	guessed, entered weight.Amount
	*function.Function
	module string // with a star if the function was in several
}

// oncePerSample sums samples that may come up several times in a row.
type oncePerSample struct {
	serial uint64 // of the last sample in amount
	amount weight.Amount
}

func (o *oncePerSample) add(serial uint64, n weight.Amount) {
	if o.serial != serial {
		o.serial = serial
		o.amount.Add(n)
	}
}

// A callerTree splits samples by their caller, and those by the next.
type callerTree struct {
	oncePerSample
	inferred oncePerSample // the samples in which the step to this caller is a guess
	callers  map[*functionRow]*callerTree
	// last is the entry of callers that was used last. It is mostly the next one too.
	last       *callerTree
	lastCaller *functionRow
}

// addCallers counts a sample along its callers, innermost first.
func (tree *callerTree) addCallers(callers []link, serial uint64, n weight.Amount) {
	for _, caller := range callers {
		if tree.last == nil || tree.lastCaller != caller.row {
			tree.last, tree.lastCaller = tree.calledBy(caller.row), caller.row
		}
		tree = tree.last
		tree.add(serial, n)
		if caller.inferred {
			tree.inferred.add(serial, n)
		}
	}
}

func (tree *callerTree) calledBy(caller *functionRow) *callerTree {
	next := tree.callers[caller]
	if next == nil {
		if tree.callers == nil {
			tree.callers = map[*functionRow]*callerTree{}
		}
		next = new(callerTree)
		tree.callers[caller] = next
	}
	return next
}

// add finds the rows of those of a named address's frames that fold leaves. They are
// good until the next call.
func (r *functionRows) add(at *sample.Location, id answers.ID, fold Fold) *locationRows {
	rows, _ := r.byID.At(id)
	first, last := fold.firstFrame(at), len(at.Frames)-1
	rows.outer, rows.line = r.of(at, last), nil
	if rows.inlined != nil {
		*rows.inlined = (*rows.inlined)[:0]
	} else if first < last {
		rows.inlined = new([]link)
	}
	for i := first; i < last; i++ {
		*rows.inlined = append(*rows.inlined, link{row: r.of(at, i)})
	}
	return rows
}

func (r *functionRows) of(at *sample.Location, frame int) *functionRow {
	fn := r.table.Of(&at.Result, frame)
	for len(r.byIndex) <= fn.Index {
		r.byIndex = append(r.byIndex, nil)
	}
	row := r.byIndex[fn.Index]
	if row == nil {
		row = &functionRow{Function: fn, module: at.Module}
		r.byIndex[fn.Index] = row
		r.list = append(r.list, row)
	}
	row.module = function.JoinModules(row.module, at.Module)
	return row
}
