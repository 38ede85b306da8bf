package dwarf

import (
	"errors"
	"fmt"
)

// Units may share or overlap their tables, so a small file could ask for work
// that grows with the square of its size. Each byte that is loaded therefore
// earns credit, and decoding spends it.
const (
	initialCredit = 1 << 20
	creditPerByte = 64
	tableCost     = 4 // of a byte that is decoded into a table, not merely walked
)

var errWork = errors.New("tables overlap so much that reading them passes the limit of 64 times the DWARF's size")

func (d *Data) spend(n int) error {
	if d.credit < 0 {
		return errWork
	}
	d.credit -= int64(n)
	return nil
}

// A byte of DWARF can stand for a table element, and a compressed byte for
// hundreds of those. So tables are limited by the size of the files as stored.
// Real ones take a few times that at most.
const (
	freeTables    = 256 << 20
	tablesPerByte = 32
	elementCost   = 128 // of a table in the making, with its copies and its garbage
)

// fits reports whether there is room for a table of n elements. Once there is
// not, some table may be incomplete, so no new address is answered.
func (d *Data) fits(n int) bool {
	if !d.full && d.size.Load()-d.inflated+elementCost*int64(n) > d.tableLimit {
		d.full = true
		d.main.report(fmt.Errorf("DWARF is read no further: its tables pass the limit of %d MiB for a file of this size", d.tableLimit>>20))
	}
	return !d.full
}

func (d *Data) hold(bytes int) { d.size.Add(int64(bytes)) }

func (d *Data) holdInflated(bytes int) {
	d.inflated += int64(bytes)
	d.hold(bytes)
}
