package v8log

import (
	"slices"
	"sort"

	"github.com/symreplay/symreplay/codemap"
	"github.com/symreplay/symreplay/symbolize"
)

// pageSize is V8's smallest heap page. Where pages are larger, what is true of a
// page is true of each such part of it.
const pageSize = 256 << 10

// pages tells when code died. V8 does not log that, but a compaction empties
// whole pages, so code that stays behind when its neighbours leave is dead.
type pages struct {
	// byNumber has only the pages that have held code.
	byNumber map[uint64]*page
	// recent serves get: events come in runs on a few pages.
	recent [16]struct {
		number uint64
		*page
	}
}

type page struct {
	evacuations []evacuation
	// freed holds the times at which the log gave the page up or took it anew.
	freed []symbolize.Time
	// The latest burst that moved code out and in, and the index of that move.
	outBurst, out int
	inBurst, in   int
}

// evacuation is the moves of one burst away from one page.
type evacuation struct {
	first, last symbolize.Time
	// sure says that the burst was large enough to be a compaction.
	sure bool
}

// fate is what became of code that never moved again.
type fate uint8

const (
	mayLive fate = iota
	doubtful
	dead
)

func (ps *pages) get(addr uint64) *page {
	recent := &ps.recent[addr/pageSize%uint64(len(ps.recent))]
	if recent.page != nil && recent.number == addr/pageSize {
		return recent.page
	}
	p := ps.byNumber[addr/pageSize]
	if p == nil {
		if ps.byNumber == nil {
			ps.byNumber = make(map[uint64]*page)
		}
		p = new(page)
		ps.byNumber[addr/pageSize] = p
	}
	recent.number, recent.page = addr/pageSize, p
	return p
}

// fate judges, as of time t, code that has been at addr since born. If it may
// live, until says for how long.
func (ps *pages) fate(addr uint64, born, t symbolize.Time) (_ fate, until symbolize.Time) {
	p := ps.byNumber[addr/pageSize]
	if p == nil {
		return mayLive, codemap.Forever
	}
	freed, left := p.freedAfter(born), p.evacuationAfter(born)
	switch {
	case freed <= t, left.last <= t && left.sure:
		return dead, 0
	case left.last <= t:
		return doubtful, 0
	}
	return mayLive, min(freed, left.last)
}

// freedAfter returns when the page was first freed after t, or Forever.
func (p *page) freedAfter(t symbolize.Time) symbolize.Time {
	if i, _ := slices.BinarySearch(p.freed, t); i < len(p.freed) {
		return p.freed[i]
	}
	return codemap.Forever
}

// evacuationAfter returns the first that began after t, or one that never ends.
func (p *page) evacuationAfter(t symbolize.Time) evacuation {
	if i := sort.Search(len(p.evacuations), func(i int) bool { return p.evacuations[i].first > t }); i < len(p.evacuations) {
		return p.evacuations[i]
	}
	return evacuation{last: codemap.Forever}
}

// lastEvacuation returns when the latest evacuation of addr's page by time t began.
func (ps *pages) lastEvacuation(addr uint64, t symbolize.Time) (symbolize.Time, bool) {
	if p := ps.byNumber[addr/pageSize]; p != nil {
		if i := sort.Search(len(p.evacuations), func(i int) bool { return p.evacuations[i].first > t }); i > 0 {
			return p.evacuations[i-1].first, true
		}
	}
	return 0, false
}

// emptySince returns the last time that the page is known to have been empty
// before its latest evacuation.
func (p *page) emptySince() (since symbolize.Time) {
	n := len(p.evacuations)
	if n == 0 {
		return 1
	}
	if n > 1 {
		since = p.evacuations[n-2].last
	}
	if i, _ := slices.BinarySearch(p.freed, p.evacuations[n-1].first); i > 0 {
		since = max(since, p.freed[i-1])
	}
	return since + 1
}
