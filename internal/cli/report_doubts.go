package cli

import (
	"slices"
	"strings"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// advise writes advice under a row that starts with a cell.
func (p *reportPage) advise(advice string) {
	if advice != "" {
		writeWrapped(p.w, strings.Repeat(" ", p.countWidth()+9)+"-> ", printable(advice))
	}
}

// missesPerReason is how many places are listed for one reason.
const missesPerReason = 3

func (p *reportPage) writeMisses() {
	if len(p.Misses) == 0 {
		return
	}
	p.printf("\nUnnamed samples, by reason and place\n")
	for _, reason := range largestFirst(p.Missed) {
		rows := slices.DeleteFunc(slices.Clone(p.Misses), func(m symbolize.MissCount) bool { return m.Reason != reason })
		left := p.Missed[reason]
		for i, m := range rows {
			if i >= missesPerReason && p.top != 0 && len(rows) > i+1 {
				p.printf("%s  %s: in %d other places\n", p.cell(left), printable(string(reason)), len(rows)-i)
				break
			}
			p.printf("%s  %s\n", p.cell(m.Samples), p.describeMiss(&m))
			if !under(minShare, m.Samples, p.Samples) {
				p.writeCallerTree(m.Callers, m.Samples, 1)
			}
			left -= m.Samples
		}
		p.advise(p.remedies.Reasons[reason])
	}
}

func (p *reportPage) describeMiss(m *symbolize.MissCount) string {
	var place []string
	if m.Module != "" {
		place = append(place, "in "+baseName(m.Module))
	}
	if m.Region != "" {
		place = append(place, p.shorten(m.Region, 2*nameWidth))
	}
	text := string(m.Reason)
	if len(place) > 0 {
		text += ": " + strings.Join(place, ", ")
	}
	if m.Err != nil && m.Reason != symbolize.ReasonNoFile {
		text += " (" + m.Err.Error() + ")"
	}
	return printable(text)
}

func (p *reportPage) writeGuesses() {
	if len(p.Flags) == 0 {
		return
	}
	p.printf("\nSamples whose name is a guess\n")
	for _, flag := range largestFirst(p.Flags) {
		p.printf("%s  %s\n", p.cell(p.Flags[flag]), flag)
		p.advise(p.remedies.Flags[flag])
	}
}

func (p *reportPage) writeStops() {
	cut := int64(0)
	for stop, n := range p.Stops {
		if stop != unwind.StopEnd {
			cut += n
		}
	}
	if cut > 0 {
		p.printf("\nIncomplete stacks, whose outer callers' totals are too low: %s\n", p.figure(cut))
	}
	for _, stop := range largestFirst(p.Stops) {
		if stop != unwind.StopEnd {
			p.printf("%s  %s\n", p.cell(p.Stops[stop]), stop)
			p.advise(p.remedies.Stops[stop])
		}
	}
}

func (p *reportPage) writeUnnamedCallers() {
	if len(p.UnnamedCallers) > 0 {
		p.printf("\nSamples with an unnamed caller, by its reason\n")
	}
	for _, reason := range largestFirst(p.UnnamedCallers) {
		p.printf("%s  %s\n", p.cell(p.UnnamedCallers[reason]), printable(string(reason)))
		p.advise(p.remedies.Callers[reason])
	}
}

// writeGuessedCallers leaves out a missing size: crt's and the loader's assembly
// has none, and lies under nearly every stack.
func (p *reportPage) writeGuessedCallers() {
	flags := slices.DeleteFunc(largestFirst(p.GuessedCallers), func(f symbolize.Flags) bool { return f == symbolize.FlagSizeInferred })
	if len(flags) > 0 {
		p.printf("\nSamples with a caller whose name is a guess\n")
	}
	for _, flag := range flags {
		p.printf("%s  %s\n", p.cell(p.GuessedCallers[flag]), flag)
		if _, advised := p.Flags[flag]; !advised {
			p.advise(p.remedies.Flags[flag])
		}
	}
}

func (p *reportPage) writeInferredCallers() {
	if p.counts.InferredCallers > 0 {
		p.printf("\nStacks in which the step to a caller is a guess, so that one may be missing\n")
		p.printf("%s  %s\n", p.cell(p.InferredCallers), symbolize.FlagCallerInferred)
		p.advise(p.remedies.Flags[symbolize.FlagCallerInferred])
	}
}
