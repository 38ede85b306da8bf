package symtab

import "math"

// SameThrough returns an address from addr on, up to which Lookup gives one Entry.
func (t *Table) SameThrough(addr uint64) uint64 {
	i := t.find(addr)
	switch {
	case i < 0 && addr < t.low:
		return t.low - 1
	case i < 0:
		return math.MaxUint64
	}
	end := t.spans[i+1].start
	if e := t.Lookup(addr); e != nil && addr < e.End {
		end = min(end, e.End)
	}
	return end - 1
}
