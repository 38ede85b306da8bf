package pprof

import "hash/maphash"

// table keeps values in the order of their first use. It stores no key twice and hashes
// none again as it grows: with Go's maps, a conversion takes a tenth longer.
type table[V any] struct {
	list  []V
	slots []tableSlot // probed linearly, and at most half full
}

// tableSlot is vacant if its place is zero, and else stands for list[place-1].
type tableSlot struct{ hash, place uint32 }

var seed = maphash.MakeSeed()

// place returns the index of the value with a hash that matches. If there is none, it
// appends a zero value for the caller to fill.
func (t *table[V]) place(hash uint64, matches func(*V) bool) (index int, known bool) {
	if 2*len(t.list) >= len(t.slots) {
		t.grow()
	}
	for at := uint32(hash); ; at++ {
		switch s := &t.slots[at&uint32(len(t.slots)-1)]; {
		case s.place == 0:
			t.list = append(t.list, *new(V))
			*s = tableSlot{uint32(hash), uint32(len(t.list))}
			return len(t.list) - 1, false
		case s.hash == uint32(hash) && matches(&t.list[s.place-1]):
			return int(s.place - 1), true
		}
	}
}

func (t *table[V]) grow() {
	old := t.slots
	t.slots = make([]tableSlot, max(2*len(old), 16))
	t.list = append(make([]V, 0, len(t.slots)/2), t.list...) // append would copy it three times as often
	mask := uint32(len(t.slots) - 1)
	for _, s := range old {
		if s.place == 0 {
			continue
		}
		at := s.hash & mask
		for t.slots[at].place != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = s
	}
}

// intern returns the index of a value, which it adds if need be.
func intern[V comparable](t *table[V], value V) int {
	i, known := t.place(maphash.Comparable(seed, value), func(v *V) bool { return *v == value })
	if !known {
		t.list[i] = value
	}
	return i
}
