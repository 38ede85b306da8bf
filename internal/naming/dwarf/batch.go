package dwarf

// UnitOffset returns where in .debug_info the unit that has addr starts, or false
// if .debug_aranges does not say. Lookups in that order can follow InflateTo closely.
func (d *Data) UnitOffset(addr uint64) (off int, ok bool) {
	defer d.deliver()
	listed := d.listedUnits()
	i := listed.find(addr)
	if i < 0 {
		return 0, false
	}
	return listed.units[i].off, true
}

// InflateTo inflates .debug_info up to an offset, or until wanted reports false.
// That is the longest task that cannot be shared, so a batch starts it first, and
// lookups on other goroutines use what there is so far.
func (d *Data) InflateTo(off int, wanted func() bool) {
	defer d.deliver()
	d.main.info.load(uint64(off)+1, wanted)
}
