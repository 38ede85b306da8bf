package symtab

import (
	"sort"
	"strings"
)

func (t *Table) areaOf(addr uint64) area {
	return t.areas[sort.Search(len(t.areas), func(i int) bool { return t.areas[i].end > addr })]
}

// neighbour is the name of a span beside a gap, and an address in that span.
type neighbour struct {
	name string
	addr uint64
}

func (t *Table) neighbour(i int) neighbour {
	if i < 0 {
		return neighbour{}
	}
	e := t.spans[i].entry.Load()
	if e == nil {
		e = t.named(i)
	}
	if e.Symbol == "" {
		return neighbour{}
	}
	return neighbour{withoutParameters(t.FullName(e)), t.spans[i].start}
}

// region describes the gap at addr by those of its neighbours that are in the
// same section.
func (t *Table) region(addr uint64, before, after neighbour) string {
	a := t.areaOf(addr)
	hasBefore, hasAfter := before.name != "" && before.addr >= a.start, after.name != "" && after.addr < a.end
	switch {
	case hasBefore && hasAfter:
		return "between " + before.name + " and " + after.name
	case hasBefore:
		return "between " + before.name + " and the end of " + a.name
	case hasAfter:
		return "between the start of " + a.name + " and " + after.name
	}
	return "throughout " + a.name
}

// withoutParameters cuts a C++ name before its last list in parentheses.
func withoutParameters(name string) string {
	end := strings.TrimSuffix(name, " const")
	if !strings.HasSuffix(end, ")") {
		return name
	}
	for i, depth := len(end)-1, 0; i > 0; i-- {
		switch end[i] {
		case ')':
			depth++
		case '(':
			depth--
			if depth == 0 {
				return strings.TrimSuffix(end[:i], " ")
			}
		}
	}
	return name
}
