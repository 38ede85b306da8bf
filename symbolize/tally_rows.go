package symbolize

import (
	"github.com/symreplay/symreplay/internal/runtimes"
	"github.com/symreplay/symreplay/internal/weight"
)

// functionRows finds the row that a frame is counted in.
type functionRows struct {
	seen map[functionKey]*functionRow
	rows map[functionKey]*functionRow // by merged key; the same rows as in seen
	// recent spares most frames the hashing of their names. It is indexed by
	// address, and a key made of the same strings compares by pointer.
	recent  *[1 << recentBits]recentRow
	lookups int // until there is a recent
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
	functionKey
	origin                  Origin
	self                    callerTree
	total, guessed, entered weight.Amount
	counted                 uint64 // the serial of the last sample in total
}

func (o Origin) generated() bool { return o == OriginJIT || o == OriginBuiltin }

// of returns the row of an address's frame i.
func (r *functionRows) of(at *Location, i int, tiers Tiers) *functionRow {
	f := &at.Frames[i]
	key := functionKey{function: f.Function, module: at.Module}
	if at.Origin.generated() && f.Function != f.Symbol && !f.Inlined {
		// A V8 log gives bare names, so only where they are defined tells two
		// functions apart. A name as written holds that itself.
		key.file, key.line = f.File, f.Line
	}
	if tiers == TiersApart {
		key.tier = f.Tier
	}
	if r.recent == nil {
		// A report may have a Tally for each of thousands of brief threads.
		r.lookups++
		if r.lookups < 1<<recentBits {
			return r.byKey(key, at.Origin, f, tiers)
		}
		r.recent = new([1 << recentBits]recentRow)
	}
	recent := &r.recent[(at.Addr+uint64(i)<<40)*0x9e3779b97f4a7c15>>(64-recentBits)]
	if recent.row == nil || recent.key != key {
		*recent = recentRow{key, r.byKey(key, at.Origin, f, tiers)}
	}
	return recent.row
}

func (r *functionRows) byKey(key functionKey, origin Origin, f *Frame, tiers Tiers) *functionRow {
	row := r.seen[key]
	if row != nil {
		return row
	}
	if r.seen == nil {
		r.seen, r.rows = map[functionKey]*functionRow{}, map[functionKey]*functionRow{}
	}
	merged := key
	if origin.generated() && tiers != TiersAsNamed {
		if name, asWritten := runtimes.Merged(f.Function, f.Symbol); asWritten {
			merged.function, merged.file, merged.line = name.Function, name.File, name.Line
		}
	}
	row = r.rows[merged]
	if row == nil {
		row = &functionRow{functionKey: merged, origin: origin}
		r.rows[merged] = row
	}
	r.seen[key] = row
	return row
}
