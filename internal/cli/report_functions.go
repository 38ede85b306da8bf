package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/symreplay/symreplay/symbolize"
)

const (
	nameWidth   = 56 // a longer name is shortened, so that a row fits 100 columns
	moduleWidth = 18
	fewest      = 3 // rows in a lesser section, which has a fifth of --top
	minShare    = 5 // percent of its callee's samples, below which a caller is not shown
)

func (p *reportPage) writeFunctions() {
	rows := slices.Clone(p.Functions)
	if p.byTotal {
		slices.SortStableFunc(rows, func(a, b symbolize.FunctionCount) int { return cmp.Compare(b.Total, a.Total) })
	}
	shown := len(rows)
	if p.top != 0 && uint(shown) > p.top {
		shown = int(p.top)
	}
	width, labels := 0, make([]string, shown)
	for i := range labels {
		labels[i] = p.label(&rows[i])
		width = min(max(width, utf8.RuneCountInString(labels[i]), len("function")), nameWidth+2)
	}
	column := p.countWidth() + 7
	p.printf("\n%*s %*s  %-*s  %s\n", column, "self", column, "total", width, "function", "module")
	left, guesses := p.Named, false
	for i, f := range rows[:shown] {
		p.printf("%s %s  %-*s  %s\n", p.cell(f.Self), p.cell(f.Total), width, labels[i], p.shorten(baseName(f.Module), moduleWidth))
		left -= f.Self
		guesses = guesses || f.Guessed > 0
	}
	if others := int64(len(rows) - shown); others > 0 {
		p.printf("%s %*s  (%s)\n", p.cell(left), column, "", plural(others, "other function"))
	}
	if p.Named < p.Samples {
		p.printf("%s %*s  (unnamed)\n", p.cell(p.Samples-p.Named), column, "")
	}
	p.printf("%s %*s  (all)\n", p.cell(p.Samples), column, "")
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
	text := f.Function
	if f.File != "" {
		text += " " + baseName(f.File)
		if f.Line != 0 {
			text += fmt.Sprintf(":%d", f.Line)
		}
	}
	if f.Tier != "" {
		text += " [" + f.Tier + "]"
	}
	if text = p.shorten(text, nameWidth); f.Guessed > 0 {
		text += " ?"
	}
	return text
}

// shorten makes text printable. If it is too long it loses its template
// arguments, then its parameters, then its middle.
func (p *reportPage) shorten(text string, width int) string {
	text = printable(text)
	for _, brackets := range []string{"<>", "()"} {
		if !p.wide && len(text) > width && strings.Contains(text, "::") {
			text = elide(text, brackets[0], brackets[1])
		}
	}
	runes := []rune(text)
	if p.wide || len(runes) <= width {
		return string(runes)
	}
	tail := width / 3
	return string(runes[:width-tail-3]) + "..." + string(runes[len(runes)-tail:])
}

// elide empties the brackets that follow a name, unless they do not pair up, as
// in the name of an operator.
func elide(text string, opening, closing byte) string {
	var b []byte
	depth := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == opening && (depth > 0 || i > 0 && text[i-1] != ' ' && text[i-1] != ':'):
			depth++
		case c == closing && depth > 0:
			if depth--; depth == 0 && text[i-1] == opening {
				b = append(b, opening, closing)
			} else if depth == 0 {
				b = append(b, opening, '.', '.', closing)
			}
		case depth == 0:
			b = append(b, c)
		}
	}
	if depth != 0 {
		return text
	}
	return string(b)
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
		if shown++; shown == 1 {
			p.printf("\nCallers of the hottest functions, as shares of the callee above\n")
		}
		p.printf("%s  %s\n", p.cell(f.Self), p.label(f))
		p.writeCallerTree(f.Callers, f.Self, 1)
	}
}

func (p *reportPage) writeCallerTree(callers []symbolize.CallerCount, callee int64, depth int) {
	for _, c := range callers {
		if 100*c.Samples < minShare*callee && p.top != 0 {
			break
		}
		p.printf("%*s %6s  %s<- %s\n", p.countWidth(), count(c.Samples), percent(c.Samples, callee), strings.Repeat("  ", depth), p.label(c.Function))
		p.writeCallerTree(c.Callers, c.Samples, depth+1)
	}
}
