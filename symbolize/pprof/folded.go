package pprof

import (
	"bufio"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// WriteFolded writes the samples so far as folded stacks, in sorted order: on
// each line the thread's name if it has one, the functions from the outermost
// in, all joined by ";", then a space and the number of samples. A ";" within a
// name becomes ":", and control characters are escaped.
func (p *Profile) WriteFolded(w io.Writer) error {
	names := make([]string, len(p.functions.list))
	for i, fn := range p.functions.list {
		names[i] = foldedName(fn.Name)
	}
	counts := make(map[string]int64)
	var parts []string
	for _, s := range p.stacks.list {
		l, locations := p.expand(s)
		parts = parts[:0]
		for _, loc := range locations {
			for _, line := range loc.Line {
				parts = append(parts, names[line.Function.ID-1])
			}
		}
		if l.thread != "" {
			parts = append(parts, foldedName(printable(l.thread)))
		}
		slices.Reverse(parts)
		counts[strings.Join(parts, ";")] += s.count
	}
	out := bufio.NewWriter(w)
	for _, line := range slices.Sorted(maps.Keys(counts)) {
		if _, err := out.WriteString(line + " " + strconv.FormatInt(counts[line], 10) + "\n"); err != nil {
			return err
		}
	}
	return out.Flush()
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
