package v8log

import (
	"cmp"
	"maps"
	"slices"
	"sort"
)

// builtins holds the builtins and bytecode handlers that are embedded in a
// binary. They never move, and were there before the log announced them.
//
// To keep calls short, V8 may map them a second time at the end of its code
// range. Node 20 runs that copy but logs the original.
type builtins struct {
	list    []builtin
	library *library
	// start and size are those of the block that they form.
	start, size uint64

	codeRange uint64
	// strays holds addresses at which JavaScript ran, where the log has nothing.
	strays map[uint64]bool
	// copyStart is where the copy lies, if the log establishes that.
	copyStart uint64
	// Otherwise the copy is suspected to cover [suspectStart, suspectEnd).
	suspectStart, suspectEnd uint64
}

type builtin struct {
	addr, size uint64
	code       code
}

const (
	maxStrays = 4096
	// The code range is a power of two between these sizes; the log omits which.
	minCodeRange = 32 << 20
	maxCodeRange = 512 << 20
	// minStraysToSearch is how many addresses must fit a place that V8's rule
	// does not give. About one in twenty misses every builtin at a wrong place.
	minStraysToSearch = 64
	osPageSize        = 4 << 10
)

// add reports whether the code belongs to the block.
func (bs *builtins) add(fn *function, addr, size uint64, in *library) bool {
	if in == nil || bs.library != nil && in != bs.library || size > in.end-addr {
		return false
	}
	bs.library, bs.list = in, append(bs.list, builtin{addr, size, code{fn: fn}})
	return true
}

func (bs *builtins) mayBeInCopy(pc uint64) bool {
	return pc >= pageSize && len(bs.strays) < maxStrays && (bs.codeRange == 0 || pc-bs.codeRange < maxCodeRange)
}

func (bs *builtins) finish() {
	if len(bs.list) > 0 {
		slices.SortStableFunc(bs.list, func(a, b builtin) int { return cmp.Compare(a.addr, b.addr) })
		last := bs.list[len(bs.list)-1]
		bs.start, bs.size = bs.list[0].addr, last.addr+last.size-bs.list[0].addr
		bs.locateCopy(slices.Sorted(maps.Keys(bs.strays)))
	}
	bs.strays = nil
}

// at returns the builtin at an offset in the block.
func (bs *builtins) at(offset uint64) *builtin {
	if offset >= bs.size {
		return nil
	}
	addr := bs.start + offset
	b := &bs.list[sort.Search(len(bs.list), func(i int) bool { return bs.list[i].addr > addr })-1]
	if addr-b.addr >= b.size {
		return nil
	}
	return b
}

// locateCopy tries the places that V8's rule gives, and failing those every
// page. A place is right if no stray there falls in the padding between builtins.
func (bs *builtins) locateCopy(strays []uint64) {
	cluster := densest(strays, bs.size)
	if len(cluster) == 0 {
		return
	}
	first, last := cluster[0], cluster[len(cluster)-1]
	fits := func(start uint64) bool {
		return start <= first && !slices.ContainsFunc(cluster, func(pc uint64) bool { return bs.at(pc-start) == nil })
	}
	for size := uint64(minCodeRange); size <= maxCodeRange && bs.codeRange != 0; size *= 2 {
		end := (bs.codeRange + size) &^ (pageSize - 1)
		if start := (end - (bs.size+osPageSize-1)&^(osPageSize-1)) &^ (pageSize - 1); fits(start) {
			bs.copyStart = start
			return
		}
	}
	var found []uint64
	for start := first &^ (pageSize - 1); len(cluster) >= minStraysToSearch && len(found) < 2 && start > 0 && last-start < min(bs.size, minCodeRange); start -= pageSize {
		if fits(start) {
			found = append(found, start)
		}
	}
	if len(found) == 1 {
		bs.copyStart = found[0]
	} else if len(cluster) > 1 && bs.codeRange != 0 && first-bs.codeRange >= minCodeRange/2 {
		// Other code fills the range from its start.
		bs.suspectStart, bs.suspectEnd = first, last+1
	}
}

// densest returns the longest run of sorted addresses that spans less than size.
func densest(addrs []uint64, size uint64) (best []uint64) {
	for i, j := 0, 0; j < len(addrs) && size > 0; j++ {
		for addrs[j]-addrs[i] >= size {
			i++
		}
		if j+1-i > len(best) {
			best = addrs[i : j+1]
		}
	}
	return best
}
