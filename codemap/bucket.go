package codemap

import (
	"slices"
	"sort"
)

// minSplit is the length below which a list is quicker to scan than to search.
const minSplit = 32

// lives tells a bucket when its lifetimes were born and died.
type lives interface {
	life(lifetimeID) (born, died Time)
}

// An entry carries enough of a lifetime's range to pass over most lifetimes unread.
type entry struct {
	lifetime    lifetimeID
	first, last uint16 // offsets
}

// A bucket holds its current epoch in place, since most never have another.
type bucket struct {
	current []entry
	past    []epoch
}

type epoch struct {
	until   Time
	entries []entry
}

// epochAt returns the number of the epoch that holds t. The current one is last.
func (b *bucket) epochAt(t Time) int {
	past := b.past
	if len(past) == 0 || t >= past[len(past)-1].until {
		return len(past)
	}
	return sort.Search(len(past), func(i int) bool { return t < past[i].until })
}

func (b *bucket) entries(i int) *[]entry {
	if i < len(b.past) {
		return &b.past[i].entries
	}
	return &b.current
}

func (b *bucket) add(lifetimes lives, e entry) {
	born, died := lifetimes.life(e.lifetime)
	if born >= died {
		return
	}
	// Backwards, because a split renumbers the epochs after it.
	for i, first := b.epochAt(died-1), b.epochAt(born); i >= first; i-- {
		list := b.entries(i)
		*list = append(*list, e)
		if len(*list) >= minSplit && len(*list) == cap(*list) {
			b.split(lifetimes, i, born)
		}
	}
}

// split cuts epoch i in two if half of its lifetimes die within it. It is tried only
// when the list is about to be copied anyway, which bounds its cost.
func (b *bucket) split(lifetimes lives, i int, now Time) {
	from, until := Time(0), Forever
	if i > 0 {
		from = b.past[i-1].until
	}
	if i < len(b.past) {
		until = b.past[i].until
	}
	list := b.entries(i)
	all := aliveDuring(lifetimes, *list, from, until)
	var deaths []Time
	for _, e := range all {
		if _, died := lifetimes.life(e.lifetime); died < until {
			deaths = append(deaths, died)
		}
	}
	if len(deaths) == 0 || 2*len(deaths) < len(all) {
		if 2*len(all) <= len(*list) {
			*list = all // most were replaced in the moment of their birth
		}
		return
	}
	slices.Sort(deaths)
	cut := deaths[len(deaths)-1]
	if now < cut {
		cut = deaths[len(deaths)/2] // events come out of order: leave room on both sides
	}
	*list = aliveDuring(lifetimes, all, cut, until)
	b.past = slices.Insert(b.past, i, epoch{cut, slices.Clone(aliveDuring(lifetimes, all, from, cut))})
}

func aliveDuring(lifetimes lives, list []entry, from, until Time) []entry {
	var alive []entry
	for _, e := range list {
		if born, died := lifetimes.life(e.lifetime); max(born, from) < min(died, until) {
			alive = append(alive, e)
		}
	}
	return alive
}
