package cli

import (
	"fmt"

	"github.com/symreplay/symreplay/symbolize"
)

type reportJSON struct {
	Format         string                     `json:"format"`
	Samples        int64                      `json:"samples"`
	Named          int64                      `json:"named"`
	Missed         map[symbolize.Reason]int64 `json:"missed"`
	Guessed        int64                      `json:"guessed"`
	Flags          map[string]int64           `json:"flags"`
	Origins        map[string]int64           `json:"origins"`
	States         map[string]int64           `json:"states"`
	Events         map[string]int64           `json:"events"`
	Stops          map[string]int64           `json:"stops"`
	UnnamedCallers map[symbolize.Reason]int64 `json:"unnamed_callers"`
	Lost           int64                      `json:"lost"`
	Skipped        int64                      `json:"skipped"`
	Unverified     []string                   `json:"unverified"`
	Notes          []string                   `json:"notes"`
	Functions      []functionJSON             `json:"functions"`
	Misses         []missJSON                 `json:"misses"`
}

type functionJSON struct {
	Function string       `json:"function"`
	Module   string       `json:"module"`
	File     string       `json:"file,omitempty"`
	Line     int          `json:"line,omitempty"`
	Tier     string       `json:"tier,omitempty"`
	Origin   string       `json:"origin,omitempty"`
	Self     int64        `json:"self"`
	Total    int64        `json:"total"`
	Guessed  int64        `json:"guessed"`
	Entered  int64        `json:"entered"`
	Callers  []callerJSON `json:"callers"`
}

type callerJSON struct {
	Function string       `json:"function,omitempty"`
	Module   string       `json:"module,omitempty"`
	File     string       `json:"file,omitempty"`
	Line     int          `json:"line,omitempty"`
	Tier     string       `json:"tier,omitempty"`
	Samples  int64        `json:"samples"`
	Callers  []callerJSON `json:"callers"`
}

type missJSON struct {
	Reason  symbolize.Reason `json:"reason"`
	Module  string           `json:"module,omitempty"`
	Region  string           `json:"region,omitempty"`
	Cause   string           `json:"cause,omitempty"`
	Samples int64            `json:"samples"`
	Callers []callerJSON     `json:"callers"`
}

func newReportJSON(r *symbolize.Report, sum symbolize.Summary) *reportJSON {
	out := &reportJSON{
		Format: sum.Format, Samples: r.Samples, Named: r.Named, Missed: r.Missed, Guessed: r.Guessed,
		Flags: byName(r.Flags), Origins: byName(r.Origins), States: r.States, Events: r.Events, Stops: byName(r.Stops),
		UnnamedCallers: r.UnnamedCallers, Lost: sum.Lost, Skipped: sum.Skipped,
		Unverified: append([]string{}, sum.Unverified...), Notes: append([]string{}, sum.Notes...),
		Functions: []functionJSON{}, Misses: []missJSON{},
	}
	for _, f := range r.Functions {
		out.Functions = append(out.Functions, functionJSON{
			f.Function, f.Module, f.File, f.Line, f.Tier, f.Origin.String(), f.Self, f.Total, f.Guessed, f.Entered, newCallersJSON(f.Callers),
		})
	}
	for _, m := range r.Misses {
		row := missJSON{Reason: m.Reason, Module: m.Module, Region: m.Region, Samples: m.Samples, Callers: newCallersJSON(m.Callers)}
		if m.Err != nil {
			row.Cause = m.Err.Error()
		}
		out.Misses = append(out.Misses, row)
	}
	return out
}

func newCallersJSON(callers []symbolize.CallerCount) []callerJSON {
	out := []callerJSON{}
	for _, c := range callers {
		row := callerJSON{Samples: c.Samples, Callers: newCallersJSON(c.Callers)}
		if f := c.Function; f != nil {
			row.Function, row.Module, row.File, row.Line, row.Tier = f.Function, f.Module, f.File, f.Line, f.Tier
		}
		out = append(out, row)
	}
	return out
}

// byName keys counts by their stable names.
func byName[K interface {
	comparable
	fmt.Stringer
}](counts map[K]int64) map[string]int64 {
	named := make(map[string]int64, len(counts))
	for key, n := range counts {
		named[key.String()] += n
	}
	return named
}
