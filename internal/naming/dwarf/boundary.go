package dwarf

import (
	"math"
	"math/bits"
)

// SameThrough returns an address from addr on, up to which every Lookup gives what
// addr's does. It decodes what a Lookup would.
func (d *Data) SameThrough(addr uint64) uint64 {
	t := d.tiles.find(addr)
	if t == nil {
		t = d.addTile(addr)
	}
	if t == nil {
		return d.unansweredThrough(addr)
	}
	for next := addr + 1; next < t.hi; next = next&^63 + 64 {
		if later := t.starts[next%tileSize/64] >> (next % 64); later != 0 {
			return next + uint64(bits.TrailingZeros64(later)) - 1
		}
		if next|63 == math.MaxUint64 {
			break
		}
	}
	return t.hi - 1
}

// unansweredThrough is SameThrough for an address without a tile.
func (d *Data) unansweredThrough(addr uint64) uint64 {
	w := window{0, math.MaxUint64}
	if d.code.narrow(&w, addr) < 0 {
		return max(w.hi-1, addr)
	}
	// The limit on memory is reached, and only the tiles that exist answer.
	last := min(w.hi-1, addr|(tileSize-1))
	for addr < last && d.tiles.find(addr+1) == nil {
		addr++
	}
	return addr
}
