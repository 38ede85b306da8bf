package symbolize

import (
	"github.com/symreplay/symreplay/internal/identity"
	"github.com/symreplay/symreplay/internal/runtimes"
	"github.com/symreplay/symreplay/internal/weight"
)

// functionRows finds the row that a frame is counted in.
type functionRows struct {
	seen map[functionKey]*functionRow
	rows map[functionKey]*functionRow // by merged key; the same rows as in seen
	byID identity.Memo[locationRows]
}

// locationRows are the rows of an address's frames. Most have only the outermost.
type locationRows struct {
	outer   *functionRow
	inlined []*functionRow
}

type functionKey struct {
	function, module, file, tier string
	line                         int
}

type functionRow struct {
	functionKey
	origin                  Origin
	self                    callerTree
	total, guessed, entered weight.Amount
	counted                 uint64 // the serial of the last sample in total
}

func (o Origin) generated() bool { return o == OriginJIT || o == OriginBuiltin }

// appendRows appends the rows of a named address's frames, from the first on.
func (r *functionRows) appendRows(list []*functionRow, at *Location, id LocationID, first int, tiers Tiers) []*functionRow {
	rows, known := r.byID.At(id)
	if !known {
		last := len(at.Frames) - 1
		rows.inlined = rows.inlined[:0]
		for i := first; i < last; i++ {
			rows.inlined = append(rows.inlined, r.of(at, &at.Frames[i], tiers))
		}
		rows.outer = r.of(at, &at.Frames[last], tiers)
	}
	for _, row := range rows.inlined {
		list = append(list, row)
	}
	return append(list, rows.outer)
}

func (r *functionRows) of(at *Location, f *Frame, tiers Tiers) *functionRow {
	key := functionKey{function: f.Function, module: at.Module}
	if at.Origin.generated() && f.Function != f.Symbol && !f.Inlined {
		// A V8 log gives bare names, so only where they are defined tells two
		// functions apart. A name as written holds that itself.
		key.file, key.line = f.File, f.Line
	}
	if tiers == TiersApart {
		key.tier = f.Tier
	}
	row := r.seen[key]
	if row != nil {
		return row
	}
	if r.seen == nil {
		r.seen, r.rows = map[functionKey]*functionRow{}, map[functionKey]*functionRow{}
	}
	merged := key
	if at.Origin.generated() && tiers != TiersAsNamed {
		if name, asWritten := runtimes.Merged(f.Function, f.Symbol); asWritten {
			merged.function, merged.file, merged.line = name.Function, name.File, name.Line
		}
	}
	row = r.rows[merged]
	if row == nil {
		row = &functionRow{functionKey: merged, origin: at.Origin}
		r.rows[merged] = row
	}
	r.seen[key] = row
	return row
}
