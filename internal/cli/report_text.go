package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// reportPage writes a report as text.
type reportPage struct {
	*reportFlags
	*symbolize.Report
	w       io.Writer
	summary symbolize.Summary
}

func (p *reportPage) printf(format string, args ...any) { fmt.Fprintf(p.w, format, args...) }

func (p *reportPage) write(name string) {
	p.writeHeading(name)
	if p.Samples > 0 {
		p.writeSplits()
		p.writeFunctions()
		p.writeCallers()
		p.writeEntries()
		p.writeMisses()
		p.writeGuesses()
		p.writeStops()
		p.writeUnnamedCallers()
	}
	if notes := summaryNotes(p.summary); len(notes) > 0 {
		p.printf("\nNotes\n")
		for _, note := range notes {
			writeWrapped(p.w, "  - ", printable(note))
		}
	}
}

func (p *reportPage) writeHeading(name string) {
	p.printf("%s: %s", printable(name), plural(p.Samples, "sample"))
	if p.Samples > 0 {
		p.printf(", %s named (%s), %s unnamed", count(p.Named), percent(p.Named, p.Samples), count(p.Samples-p.Named))
	}
	p.printf("\n")
	if p.Named > 0 {
		writeWrapped(p.w, "Names:  ", fmt.Sprintf("%s sure, %s guessed", count(p.Named-p.Guessed), count(p.Guessed)))
	}
}

var originLabels = map[string]string{"jit": "JIT code", "builtin": "builtins", "native": "native code", "": "other"}

func (p *reportPage) writeSplits() {
	isV8, code := p.summary.Format == symbolize.FormatV8Log, map[string]int64{"unnamed": p.Samples - p.Named}
	for origin, n := range byName(p.Origins) {
		label := cmp.Or(originLabels[origin], origin)
		if isV8 && origin == "jit" {
			label = "JavaScript"
		}
		code[label] = n
	}
	writeWrapped(p.w, "Code:   ", shares(code, p.Samples))
	if isV8 {
		p.writeShareWithoutLibraries(code)
	}
	if len(p.States) > 1 || isV8 {
		writeWrapped(p.w, "State:  ", shares(p.States, p.Samples)+" (a second split of the same samples)")
	}
	if len(p.Events) > 1 {
		writeWrapped(p.w, "Events: ", shares(p.Events, p.Samples)+" (added together below; pick one with --event)")
	}
}

// writeShareWithoutLibraries gives what node --prof-process calls "nonlib".
func (p *reportPage) writeShareWithoutLibraries(code map[string]int64) {
	rest, inLibraries := maps.Clone(code), int64(0)
	leaveOut := func(label, module string, n int64) {
		if isLibrary(module) {
			rest[label] -= n
			inLibraries += n
		}
	}
	for _, f := range p.Functions {
		if f.Origin == symbolize.OriginNative {
			leaveOut("native code", f.Module, f.Self)
		}
	}
	for _, m := range p.Misses {
		leaveOut("unnamed", m.Module, m.Samples)
	}
	if inLibraries > 0 && inLibraries < p.Samples {
		writeWrapped(p.w, "        ", fmt.Sprintf("leaving out the %s in shared libraries, such as libc: %s",
			plural(inLibraries, "sample"), shares(rest, p.Samples-inLibraries)))
	}
}

// isLibrary reports whether a module is a shared library other than node itself.
func isLibrary(module string) bool {
	name := strings.ToLower(baseName(module))
	return !strings.HasPrefix(name, "libnode") &&
		(strings.Contains(name, ".so") || strings.HasSuffix(name, ".dylib") || strings.HasSuffix(name, ".dll") || name == "[vdso]")
}

// shares lists the parts of a whole, largest first.
func shares(parts map[string]int64, whole int64) string {
	var list []string
	for _, name := range largestFirst(parts) {
		if parts[name] > 0 {
			list = append(list, printable(name)+" "+percent(parts[name], whole))
		}
	}
	return strings.Join(list, ", ")
}

func largestFirst[K cmp.Ordered](counts map[K]int64) []K {
	return slices.SortedFunc(maps.Keys(counts), func(a, b K) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}

// cell returns a count with its share of all samples, in a column.
func (p *reportPage) cell(n int64) string {
	return fmt.Sprintf("%*s %6s", p.countWidth(), count(n), percent(n, p.Samples))
}

func (p *reportPage) countWidth() int { return 1 + len(count(p.Samples)) }

// advise writes advice under a row that starts with a cell.
func (p *reportPage) advise(advice string) {
	if advice != "" {
		writeWrapped(p.w, strings.Repeat(" ", p.countWidth()+9)+"-> ", advice)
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
			if 100*m.Samples >= minShare*p.Samples {
				p.writeCallerTree(m.Callers, m.Samples, 1)
			}
			left -= m.Samples
		}
		// An unmapped stretch that its reader has described needs no general advice.
		if reason != symbolize.ReasonUnmapped || slices.ContainsFunc(rows, func(m symbolize.MissCount) bool { return m.Region == "" }) {
			p.advise(adviceFor(reason, p.summary.Format))
		}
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
	if p.Guessed == 0 {
		return
	}
	p.printf("\nSamples whose name is a guess\n")
	for _, flag := range largestFirst(p.Flags) {
		p.printf("%s  %s\n", p.cell(p.Flags[flag]), flag)
		p.advise(flagAdvice[flag])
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
		p.printf("\nIncomplete stacks, whose outer callers' totals are too low: %s\n", count(cut))
	}
	for _, stop := range largestFirst(p.Stops) {
		if stop != unwind.StopEnd {
			p.printf("%s  %s\n", p.cell(p.Stops[stop]), stop)
			p.advise(stopAdvice[stop])
		}
	}
}

func (p *reportPage) writeUnnamedCallers() {
	if len(p.UnnamedCallers) > 0 {
		p.printf("\nSamples with an unnamed caller, by its reason\n")
	}
	for _, reason := range largestFirst(p.UnnamedCallers) {
		p.printf("%s  %s\n", p.cell(p.UnnamedCallers[reason]), printable(string(reason)))
		switch {
		case reason == symbolize.ReasonUnmapped && len(p.Stops) == 0 && p.summary.Format == symbolize.FormatPerfData:
			p.advise("build with frame pointers, or record with --call-graph dwarf")
		case reason != symbolize.ReasonUnmapped && p.Missed[reason] == 0:
			p.advise(adviceFor(reason, p.summary.Format))
		}
	}
}
