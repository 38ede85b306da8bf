package perfmap

import (
	"container/heap"
	"slices"
)

// Both limits keep a lookup quick where one address has very many lines.
const (
	maxCandidates = 256
	maxAnnounced  = 4 * maxCandidates
)

// weigh answers where several lines cover an address, or snapshots differ.
func (m *Map) weigh(q question) *answer {
	a := &answer{question: q, line: m.winner(q.addr, q.to)}
	if q.from == q.to {
		return a
	}
	lines, more := m.announced(q)
	snapshots, sometimesEmpty := q.to > 0 && !m.seen[q.to].grew, a.line < 0
	for k := q.to - 1; k >= max(q.from, 0); k-- {
		line := m.winner(q.addr, k)
		if line < 0 {
			sometimesEmpty = true
			continue
		}
		if lines = append(lines, line); a.line < 0 || q.earlier {
			a.line = line
		}
	}
	if a.line < 0 {
		return a
	}
	if line := m.winner(q.addr, q.to); line >= 0 {
		lines = append(lines, line)
	}
	names := m.distinctNames(lines)
	a.ambiguous = len(names) > 1 || more || snapshots && sometimesEmpty
	if chosen := m.lines.At(uint32(a.line)).Name; !snapshots {
		// A jitdump's unknown code has no name to offer.
		names = slices.DeleteFunc(names, func(name string) bool { return name == chosen || name == "" })
	}
	if a.ambiguous {
		a.candidates = slices.Clip(names[:min(len(names), maxCandidates)])
	}
	return a
}

// announced returns the newest lines covering an address that were first seen
// within a window, and whether there are more.
func (m *Map) announced(q question) (lines []int, more bool) {
	var first uint32
	if q.from >= 0 {
		first = m.seen[q.from].lines
	}
	var groups newestFirst
	for group := range m.index.touching(q.addr, q.addr) {
		if group = linesBefore(group[len(linesBefore(group, first)):], m.seen[q.to].lines); len(group) > 0 {
			groups = append(groups, group)
		}
	}
	for heap.Init(&groups); len(groups) > 0 && len(lines) < maxAnnounced; {
		lines = append(lines, int(groups.newest(0)))
		if groups[0] = groups[0][:len(groups[0])-1]; len(groups[0]) == 0 {
			heap.Pop(&groups)
		} else {
			heap.Fix(&groups, 0)
		}
	}
	return lines, len(groups) > 0
}

// newestFirst is a heap of groups, by their last lines.
type newestFirst [][]item

func (h newestFirst) newest(i int) uint32 { return h[i][len(h[i])-1].line }
func (h newestFirst) Len() int            { return len(h) }
func (h newestFirst) Less(i, j int) bool  { return h.newest(i) > h.newest(j) }
func (h newestFirst) Swap(i, j int)       { h[i], h[j] = h[j], h[i] }
func (h *newestFirst) Push(group any)     { *h = append(*h, group.([]item)) }
func (h *newestFirst) Pop() any           { *h = (*h)[:len(*h)-1]; return nil }

// distinctNames returns the lines' names, newest first, and at most one more than
// are ever offered.
func (m *Map) distinctNames(lines []int) (names []string) {
	slices.Sort(lines)
	seen := map[string]bool{}
	for _, line := range slices.Backward(lines) {
		if name := m.lines.At(uint32(line)).Name; !seen[name] && len(names) <= maxCandidates {
			seen[name] = true
			names = append(names, name)
		}
	}
	return names
}
