package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/symbolize"
)

const (
	nameWidth   = 56 // a longer name is shortened, so that a row fits 100 columns
	moduleWidth = 18
	fewest      = 3 // rows in a lesser section, which has a fifth of --top
	minShare    = 5 // percent of its callee's samples, below which a caller is not shown
)

func (p *reportPage) writeFunctions() {
	order := make([]int, len(p.Functions))
	for i := range order {
		order[i] = i
	}
	if p.byTotal {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p.Functions[b].Total, p.Functions[a].Total) })
	}
	order = order[:p.topOf(len(order))]
	width, labels := len("function"), make([]string, len(order))
	for row, i := range order {
		labels[row] = p.label(&p.Functions[i])
		width = min(max(width, utf8.RuneCountInString(labels[row])), nameWidth+2)
	}
	// A weight does not show how few samples it rests on.
	samples := func(cell string) string {
		if !p.byWeight {
			return ""
		}
		return fmt.Sprintf(" %*s", 1+max(len("samples"), len(count(p.counts.Samples))), cell)
	}
	column := p.countWidth() + 7
	sum := func(figure, n int64, label string) {
		p.printf("%s %*s%s  (%s)\n", p.cell(figure), column, "", samples(count(n)), label)
	}
	p.printf("\n%*s %*s%s  %-*s  %s\n", column, "self", column, "total", samples("samples"), width, "function", "module")
	left, samplesLeft, guesses := p.Named, p.counts.Named, false
	for row, i := range order {
		f, n := &p.Functions[i], p.counts.Functions[i].Self
		p.printf("%s %s%s  %-*s  %s\n", p.cell(f.Self), p.cell(f.Total), samples(count(n)), width, labels[row], p.shorten(baseName(f.Module), moduleWidth))
		left, samplesLeft, guesses = left-f.Self, samplesLeft-n, guesses || f.Guessed > 0
	}
	if others := int64(len(p.Functions) - len(order)); others > 0 {
		sum(left, samplesLeft, plural(others, "other function"))
	}
	if unnamed := p.counts.Samples - p.counts.Named; unnamed > 0 {
		sum(p.Samples-p.Named, unnamed, "unnamed")
	}
	sum(p.Samples, p.counts.Samples, "all")
	p.printf("self: samples in the function itself; total: in it or in what it called")
	if guesses {
		p.printf("; ?: some are guesses")
	}
	p.printf("\n")
}

// label returns a function's name, with what tells it from its namesakes.
func (p *reportPage) label(f *symbolize.FunctionCount) string {
	if f == nil {
		return "(unnamed)"
	}
	label := f.Function
	if f.File != "" {
		label += " " + baseName(f.File)
		if f.Line != 0 {
			label += fmt.Sprintf(":%d", f.Line)
		}
	}
	if f.Tier != "" {
		label += " [" + f.Tier + "]"
	}
	label = p.shorten(label, nameWidth)
	if f.Guessed > 0 {
		label += " ?"
	}
	return label
}

// shorten makes a name printable and, without --wide, fit a column.
func (p *reportPage) shorten(name string, width int) string {
	if p.wide {
		return printable(name)
	}
	return text.Shorten(printable(name), width)
}

// writeEntries gives what node --prof-process calls "C++ entry points".
func (p *reportPage) writeEntries() {
	rows := slices.DeleteFunc(slices.Clone(p.Functions), func(f symbolize.FunctionCount) bool { return f.Entered == 0 })
	if len(rows) == 0 || p.summary.Format != symbolize.FormatV8Log {
		return
	}
	slices.SortStableFunc(rows, func(a, b symbolize.FunctionCount) int { return cmp.Compare(b.Entered, a.Entered) })
	p.printf("\nWhere JavaScript most often entered native code\n")
	for i := range rows[:p.fewOf(len(rows))] {
		p.printf("%s  %s\n", p.cell(rows[i].Entered), p.label(&rows[i]))
	}
}

// topOf returns how many of n rows a main section shows.
func (p *reportPage) topOf(n int) int {
	if p.top == 0 {
		return n
	}
	return int(min(p.top, uint(n)))
}

// fewOf returns how many of n rows a lesser section shows.
func (p *reportPage) fewOf(n int) int {
	if p.top == 0 {
		return n
	}
	return int(min(max(fewest, p.top/5), uint(n)))
}

func (p *reportPage) writeCallers() {
	shown := 0
	for i := range p.Functions[:p.fewOf(len(p.Functions))] {
		f := &p.Functions[i]
		if len(f.Callers) == 0 {
			continue
		}
		shown++
		if shown == 1 {
			p.printf("\nCallers of the hottest functions, as shares of the callee above\n")
		}
		p.printf("%s  %s\n", p.cell(f.Self), p.label(f))
		p.writeCallerTree(f.Callers, f.Self, 1)
	}
}

func (p *reportPage) writeCallerTree(callers []symbolize.CallerCount, callee int64, depth int) {
	for _, c := range callers {
		if under(minShare, c.Samples, callee) && p.top != 0 {
			break
		}
		p.printf("%*s %6s  %s<- %s\n", p.countWidth(), p.figure(c.Samples), percent(c.Samples, callee), strings.Repeat("  ", depth), p.label(c.Function))
		p.writeCallerTree(c.Callers, c.Samples, depth+1)
	}
}
