package pprof

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/symreplay/symreplay/internal/read/cursor"
	"github.com/symreplay/symreplay/internal/read/protowire"
	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/internal/weight"
)

// WriteFolded writes the samples so far as folded stacks, in sorted order: on
// each line the thread's name if it has one, the functions from the outermost
// in, all joined by ";", then a space and the number of samples. A ";" within a
// name becomes ":", and control characters are escaped. If there are several
// events, each line starts with its own.
func (p *Profile) WriteFolded(w io.Writer) error {
	return p.writeFolded(w, func(s stack) int64 { return s.count })
}

// WriteFoldedWeights is WriteFolded with the sum of the periods in place of the
// number of samples. It fails if there are samples, and none has a period.
func (p *Profile) WriteFoldedWeights(w io.Writer) error {
	if len(p.stacks.list) > 0 && !slices.ContainsFunc(p.stacks.list, func(s stack) bool { return s.period > 0 }) {
		return errors.New("the samples have no periods to weigh them by")
	}
	return p.writeFolded(w, func(s stack) int64 { return max(s.period, 0) })
}

// Weighted reports whether the stacks of an event differ in their mean period, so
// that counts of samples give other shares than weights do.
func (p *Profile) Weighted() bool {
	byEvent := map[string]weight.Periods{}
	for _, s := range p.stacks.list {
		l := p.labelsOf(&s)
		periods := byEvent[l.event]
		periods.Note(s.count, s.period)
		if periods.Differ {
			return true
		}
		byEvent[l.event] = periods
	}
	return false
}

func (p *Profile) writeFolded(w io.Writer, value func(stack) int64) error {
	events := map[string]bool{}
	for _, l := range p.labels.list {
		if l.event != "" {
			events[l.event] = true
		}
	}
	names := p.foldedLines()
	counts := make(map[string]int64)
	var parts []string
	for _, s := range p.stacks.list {
		l := p.labelsOf(&s)
		parts = parts[:0]
		for i := range s.locations {
			parts = append(parts, names[p.locations.list[i].lines]...)
		}
		if l.thread != "" {
			parts = append(parts, foldedName(text.Printable(l.thread)))
		}
		if len(events) > 1 {
			parts = append(parts, foldedName(text.Printable(l.event)))
		}
		slices.Reverse(parts)
		counts[strings.Join(parts, ";")] += value(s)
	}
	out := bufio.NewWriter(w)
	for _, line := range slices.Sorted(maps.Keys(counts)) {
		if _, err := out.WriteString(line + " " + strconv.FormatInt(counts[line], 10) + "\n"); err != nil {
			return err
		}
	}
	return out.Flush()
}

// foldedLines returns the names of the functions in each of p.lines.
func (p *Profile) foldedLines() [][]string {
	p.functions.nameNamesakes()
	names := make([]string, len(p.functions.list))
	for i, fn := range p.functions.list {
		names[i] = foldedName(fn.Name)
	}
	folded := make([][]string, len(p.lines.list))
	for i, lines := range p.lines.list {
		c := cursor.New("", []byte(lines), false)
		for line := range protowire.Fields(&c) {
			_, function, _ := protowire.Next(&line.Body)
			folded[i] = append(folded[i], names[function-1])
		}
	}
	return folded
}

func foldedName(name string) string {
	name = strings.ReplaceAll(strings.TrimSpace(name), ";", ":")
	// Two numbers at a line's end would be read as a differential profile.
	if i := strings.LastIndexByte(name, ' '); i >= 0 && strings.Trim(name[i+1:], "0123456789.") == "" {
		name = name[:i] + "_" + name[i+1:]
	}
	if name == "" {
		return "[unnamed]"
	}
	return name
}
