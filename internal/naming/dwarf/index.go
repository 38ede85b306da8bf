package dwarf

// A unitIndex maps addresses to units.
type unitIndex struct {
	spans
	units    []*unit
	complete bool // every unit has been looked at
	// hidden holds units whose range starts at an address that another has.
	hidden map[uint64][]*unit
}

// unitAt returns the unit that has addr, or nil, and narrows w to where that
// holds.
//
// It asks .debug_aranges first, which costs no reading of .debug_info. That is
// optional, though, and a program that mixes compilers has it for some units
// only. So on a miss the other units are read in order, until one has the address.
func (d *Data) unitAt(w *window, addr uint64) *unit {
	if d.listed == nil {
		d.listed = d.readAranges()
	}
	if i := d.listed.narrow(w, addr); i >= 0 {
		return d.listed.units[i]
	}
	if !d.scanned.complete && d.scanned.find(addr) < 0 {
		d.scanUnits(addr)
	}
	if i := d.scanned.narrow(w, addr); i >= 0 {
		return d.scanned.units[i]
	}
	return nil
}

// scanUnits extends the index of the units' own claims until it has addr. It
// adds at least a half each time, so that all the sorting takes O(n log n).
func (d *Data) scanUnits(addr uint64) {
	f, claims, n := d.main, d.claims, len(d.scanned.units)
	// A later unit can take over what starts at 0, so that settles nothing.
	atZero, complete := d.isCode(0), false
	for enough, found := len(claims)*3/2, false; !found || atZero || len(claims) < enough; n++ {
		if complete = n == len(f.chain) && !f.extendChain(); complete {
			break
		}
		before := len(claims)
		claims = f.chain[n].appendClaims(claims, int32(n))
		for i := before; i < len(claims); i++ {
			r := &claims[i]
			r.rank = firstWins(n, r.lo)
			found = found || r.lo <= addr && addr < r.hi
		}
	}
	d.hold(-d.scanned.bytes())
	d.scanned = unitIndex{spans: d.flatten(claims), units: f.chain[:n], complete: complete}
	if d.claims = claims; complete {
		d.claims = nil
	}
}

// appendClaims appends the ranges of a unit's code, unless .debug_aranges has them.
func (u *unit) appendClaims(dst []interval, value int32) []interval {
	if u.listed || !u.open() || !u.holdsCode {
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
	covered := &u.lineTable().spans
	for i, block := range covered.values {
		if block >= 0 {
			dst = append(dst, interval{lo: covered.starts[i], hi: covered.starts[i+1], value: value})
		}
	}
	return dst
}
