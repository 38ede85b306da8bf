package codemap

import "sort"

// births lets a lookup pass over the lifetimes that were born after its moment
// without reading them, which would cost a cache miss each. Element i is the
// earliest birth among the lifetimes from number i<<birthBits on, so it is sorted.
type births []Time

const birthBits = 8

func (b *births) note(id lifetimeID, born Time) {
	block := int(id >> birthBits)
	for len(*b) <= block {
		*b = append(*b, born)
	}
	for ; block >= 0 && (*b)[block] > born; block-- { // only a late event goes back
		(*b)[block] = born
	}
}

// limit returns a number that every lifetime born by t is below.
func (b births) limit(t Time) lifetimeID {
	if len(b) == 0 || t >= b[len(b)-1] {
		return none
	}
	return lifetimeID(sort.Search(len(b), func(i int) bool { return b[i] > t })) << birthBits
}
