package codemap

import (
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/symreplay/symreplay/internal/chunked"
)

// The index finds the few stays that may hold a point (address, time).
//
// Addresses are cut into buckets, on levels each 16 times as coarse as the one
// before. A stay goes to the finest level on which it fills at most a quarter of
// a bucket, so it lies in one bucket or two. A bucket's time is cut into epochs,
// each of which lists the stays alive during it. An epoch is split once half of
// its list is dead, so no list is much longer than what is alive at one moment,
// however many loads an address has seen (Chazelle's filtering search).
type index struct {
	levels  []level // those in use, finest first
	buckets map[uint64]bucket
}

// A level is the base 2 logarithm of its buckets' width.
type level uint8

const (
	finest    level = 12
	levelStep level = 4
	levelBits       = 6  // of a bucket's key
	minSplit        = 32 // a shorter list is quicker to scan than to search
)

func levelFor(size uint64) level {
	l := finest
	for size > 1<<l/4 {
		l += levelStep
	}
	return l
}

func (l level) key(addr uint64) uint64 { return addr>>l<<levelBits | uint64(l) }

// offset returns the top 16 bits of an address's place in its bucket.
func (l level) offset(addr uint64) uint16 { return uint16(addr << (64 - l) >> 48) }

// An entry carries enough of a stay's range to pass over most stays unread.
type entry struct {
	stay        stayID
	first, last uint16 // offsets
}

// A bucket holds its current epoch in place, since most never have another.
type bucket struct {
	current []entry
	past    *[]epoch
}

type epoch struct {
	until   Time
	entries []entry
}

func (b *bucket) ended() []epoch {
	if b.past == nil {
		return nil
	}
	return *b.past
}

// epochAt returns the number of the epoch that holds t. The current one is last.
func (b *bucket) epochAt(t Time) int {
	past := b.ended()
	return sort.Search(len(past), func(i int) bool { return t < past[i].until })
}

func (b *bucket) entries(i int) *[]entry {
	if past := b.ended(); i < len(past) {
		return &past[i].entries
	}
	return &b.current
}

func (x *index) entriesAt(l level, addr uint64, t Time) []entry {
	b := x.buckets[l.key(addr)]
	if b.past == nil {
		return b.current
	}
	return *b.entries(b.epochAt(t))
}

// near yields at least the stays that intersect a rectangle, some repeatedly.
func (x *index) near(start, end uint64, from, until Time) iter.Seq[stayID] {
	return func(yield func(stayID) bool) {
		for b := range x.bucketsIn(start, end) {
			for i, last := b.epochAt(from), b.epochAt(max(until, 1)-1); i <= last; i++ {
				for _, e := range *b.entries(i) {
					if !yield(e.stay) {
						return
					}
				}
			}
		}
	}
}

func (x *index) bucketsIn(start, end uint64) iter.Seq[bucket] {
	return func(yield func(bucket) bool) {
		if (end-start)>>finest > uint64(len(x.buckets)) {
			for key, b := range x.buckets {
				l := level(key % (1 << levelBits))
				if l.key(start) <= key && key <= l.key(end-1) && !yield(b) {
					return
				}
			}
			return
		}
		for _, l := range x.levels {
			for key := l.key(start); key <= l.key(end-1); key += 1 << levelBits {
				if b, ok := x.buckets[key]; ok && !yield(b) {
					return
				}
			}
		}
	}
}

// add files a stay whose addresses end at end.
func (x *index) add(stays *chunked.List[stay], id stayID, end uint64) {
	start := stays.At(id).start
	l := levelFor(end - start)
	if i, ok := slices.BinarySearch(x.levels, l); !ok {
		x.levels = slices.Insert(x.levels, i, l)
	}
	if x.buckets == nil {
		x.buckets = map[uint64]bucket{}
	}
	e := entry{id, l.offset(start), l.offset(end - 1)}
	if l.key(start) != l.key(end-1) {
		x.addTo(stays, l.key(start), entry{id, e.first, math.MaxUint16})
		e.first = 0
	}
	x.addTo(stays, l.key(end-1), e)
}

func (x *index) addTo(stays *chunked.List[stay], key uint64, e entry) {
	s := stays.At(e.stay)
	if s.born >= s.died {
		return
	}
	b := x.buckets[key]
	// Backwards, because a split renumbers the epochs after it.
	for i, first := b.epochAt(s.died-1), b.epochAt(s.born); i >= first; i-- {
		list := b.entries(i)
		*list = append(*list, e)
		if len(*list) >= minSplit && len(*list) == cap(*list) {
			b.split(stays, i, s.born)
		}
	}
	x.buckets[key] = b
}

// split cuts epoch i in two if half of its stays die within it. It is tried only
// when the list is about to be copied anyway, which bounds its cost.
func (b *bucket) split(stays *chunked.List[stay], i int, now Time) {
	from, until := Time(0), Forever
	if i > 0 {
		from = b.ended()[i-1].until
	}
	if i < len(b.ended()) {
		until = b.ended()[i].until
	}
	list := b.entries(i)
	all := aliveDuring(stays, *list, from, until)
	var deaths []Time
	for _, e := range all {
		if died := stays.At(e.stay).died; died < until {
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
	*list = aliveDuring(stays, all, cut, until)
	past := slices.Insert(b.ended(), i, epoch{cut, slices.Clone(aliveDuring(stays, all, from, cut))})
	b.past = &past
}

func aliveDuring(stays *chunked.List[stay], list []entry, from, until Time) []entry {
	var alive []entry
	for _, e := range list {
		if s := stays.At(e.stay); max(s.born, from) < min(s.died, until) {
			alive = append(alive, e)
		}
	}
	return alive
}
