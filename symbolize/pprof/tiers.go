package pprof

import (
	"slices"

	"github.com/symreplay/symreplay/internal/runtimes"
	"github.com/symreplay/symreplay/symbolize"
)

// withTiers renames a JIT's frames, since viewers tell functions apart by name
// alone. A perf map or a jitdump has the tier in the name, and a V8 log beside it.
func withTiers(r symbolize.Result, tiers symbolize.Tiers) symbolize.Result {
	if tiers == symbolize.TiersAsNamed || r.Origin != symbolize.OriginJIT && r.Origin != symbolize.OriginBuiltin {
		return r
	}
	r.Frames = slices.Clone(r.Frames)
	for i := range r.Frames {
		f := &r.Frames[i]
		parts, asWritten := runtimes.Merged(f.Function, f.Symbol)
		switch {
		case tiers == symbolize.TiersApart && f.Tier != "" && (!asWritten || parts.Tier == ""):
			f.Function = placedName(f) + " (" + f.Tier + ")"
		case tiers == symbolize.TiersMerged && asWritten:
			f.Function = parts.Function
			f.Symbol = "" // or pprof would keep the tiers apart by it
			if f.File == "" || f.Function == runtimes.Anonymous && parts.Line > 0 {
				f.File, f.Line, f.Column = parts.File, parts.Line, parts.Column
			}
		}
	}
	return r
}
