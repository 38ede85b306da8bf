package dwarf

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A unitIndex maps addresses to units.
type unitIndex struct {
	spans
	units    []*unit
	complete bool // every unit has been looked at
}

func (x *unitIndex) unitAt(addr uint64) *unit {
	if i := x.find(addr); i >= 0 {
		return x.units[i]
	}
	return nil
}

// claims gathers what the units themselves say about their addresses.
type claims struct {
	intervals []interval
	read      int // how many units of the chain they come from
}

// unitAt asks .debug_aranges first, which costs no reading of .debug_info. It
// is optional, though, and a program that mixes compilers has it for some units
// only. So on a miss the units are read in order, until one has the address.
func (d *Data) unitAt(addr uint64) *unit {
	listed := d.listed.Load()
	if listed == nil {
		listed = once(d, &d.listed, d.readAranges)
	}
	if u := listed.unitAt(addr); u != nil {
		return u
	}
	if scanned := d.scanned.Load(); scanned != nil {
		if u := scanned.unitAt(addr); u != nil || scanned.complete {
			return u
		}
	}
	if !d.isCode(addr) {
		return nil
	}
	return d.scanUnits(addr)
}

// readAranges reads .debug_aranges (6.1.2).
func (d *Data) readAranges() *unitIndex {
	f := d.main
	x := &unitIndex{}
	var all []interval
	for off := 0; off < len(f.aranges.upTo(^uint64(0))); {
		c, offsetSize := f.aranges.record(uint64(off))
		start, sound := off, c.OK()
		if off = c.Off() + c.Len(); sound && c.Len() == 0 {
			continue // padding
		}
		readVersion(&c)
		unitOff, size := c.Uint(int(offsetSize)), int(readAddrSize(&c))
		if c.U8() != 0 || unitOff > math.MaxInt-minHeader {
			c.Fail("segmented addresses, or a unit out of reach")
		}
		before := len(all)
		if c.OK() {
			c.Skip(uint64((start - c.Off()) & (2*size - 1)))
		}
		// Discarded code can look like the closing pair of zeros, so read on.
		for c.OK() && c.Len() >= 2*size {
			lo := c.Uint(size)
			all = d.appendLive(all, lo, lo+c.Uint(size), int32(len(x.units)))
		}
		if !c.OK() {
			f.report(fmt.Errorf("%w; the units are searched instead", c.Err()))
		} else if len(all) > before {
			x.units = append(x.units, f.unit(int(unitOff)))
		}
	}
	if !slices.IsSortedFunc(x.units, byOffset) {
		listed := slices.Clone(x.units)
		slices.SortFunc(x.units, byOffset)
		for i := range all {
			place, _ := slices.BinarySearchFunc(x.units, listed[all[i].value], byOffset)
			all[i].value = int32(place)
		}
	}
	for i := range all {
		all[i].rank = firstWins(int(all[i].value), all[i].lo)
	}
	x.spans = d.flatten(all)
	return x
}

func byOffset(a, b *unit) int { return cmp.Compare(a.off, b.off) }

// scanUnits extends the index of the units' own claims until it has addr. It
// adds at least a half each time, so that all the sorting takes O(n log n).
func (d *Data) scanUnits(addr uint64) *unit {
	d.mu.Lock()
	defer d.unlock()
	old := d.scanned.Load()
	if old != nil && (old.complete || old.unitAt(addr) != nil) {
		return old.unitAt(addr)
	}
	f, c := d.main, &d.claims
	x := &unitIndex{}
	// A later unit can take over what starts at 0, so that settles nothing.
	atZero := d.isCode(0)
	for enough, found := len(c.intervals)*3/2, false; !found || atZero || len(c.intervals) < enough; c.read++ {
		if c.read == len(f.chain) && !f.extendChain() {
			x.complete = true
			break
		}
		before := len(c.intervals)
		c.intervals = f.chain[c.read].appendClaims(c.intervals, int32(c.read))
		for i := before; i < len(c.intervals); i++ {
			r := &c.intervals[i]
			r.rank = firstWins(c.read, r.lo)
			found = found || r.lo <= addr && addr < r.hi
		}
	}
	x.spans, x.units = d.flatten(c.intervals), f.chain[:c.read]
	if old != nil {
		d.hold(-old.bytes())
	}
	if x.complete {
		c.intervals = nil
	}
	d.scanned.Store(x)
	return x.unitAt(addr)
}

// appendClaims appends the ranges of a unit's code.
func (u *unit) appendClaims(dst []interval, value int32) []interval {
	if !u.open() || !u.holdsCode {
		return dst
	}
	var e entry
	_, err := u.entryAt(u.first, &e)
	if err == nil && (e.has(attrRanges) || e.has(attrHighPC)) {
		if dst, err = u.appendRanges(dst, &e, value); err == nil {
			return dst
		}
	}
	if err != nil {
		u.damaged(err)
	}
	// DWARF 2 cannot state more than one range, so there the line table tells.
	if u.lines.Load() == nil {
		u.lines.Store(u.readLines())
	}
	covered := &u.lines.Load().spans
	for i, block := range covered.values {
		if block >= 0 {
			dst = append(dst, interval{lo: covered.starts[i], hi: covered.starts[i+1], value: value})
		}
	}
	return dst
}
