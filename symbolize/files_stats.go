package symbolize

import (
	"sync/atomic"
	"time"
	"unsafe"
)

// Stats holds a Files's counters, as plain numbers for any metrics library.
type Stats struct {
	// Lookups counts the lookups answered, and Hits those of them that did not
	// have to wait for a load.
	Lookups, Hits int64
	// Misses counts, by reason, the lookups that gave no name.
	Misses map[Reason]int64
	// Loads counts the files loaded, FailedLoads the attempts that ended in a
	// miss, and Evictions the files dropped for the budget's sake.
	Loads, FailedLoads, Evictions int64
	// LoadTime is the time that all loads took, the Finder's included.
	LoadTime time.Duration

	// The rest are gauges. Files is how many binaries are held, and Loading how
	// many are on their way.
	Files, Loading int64
	// Bytes is what counts against Budget: MappedBytes, and twice HeapBytes, as
	// Go's collector lets the heap grow to twice what is live.
	Bytes, Budget int64
	// HeapBytes is for indexes, decoded DWARF, unwind tables, files given as
	// bytes, and remembered misses.
	HeapBytes int64
	// MappedBytes is for mapped files, each up to a quarter of Budget.
	MappedBytes int64
}

// Stats returns the counters as they stand. It briefly takes the lock that loads
// take, and delays no warm lookup.
func (f *Files) Stats() Stats {
	f.mu.Lock()
	s := f.stats
	s.Bytes, s.Budget = f.charged(), f.settings.Budget
	s.HeapBytes += f.refs.bytes
	f.mu.Unlock()
	s.Misses = map[Reason]int64{}
	for i := range f.counts {
		for outcome, reason := range outcomes {
			counts := &f.counts[i].outcomes[outcome]
			hits := counts[0].Load()
			all := hits + counts[1].Load()
			s.Hits += hits
			s.Lookups += all
			if reason != "" && all > 0 {
				s.Misses[reason] += all
			}
		}
	}
	return s
}

// outcomes lists what a lookup in a file can come to.
var outcomes = [...]Reason{"", ReasonUnmapped, ReasonStripped, ReasonGap, ReasonNoFile, ReasonWrongBuild, ReasonBadFile}

// lookupCounts is striped, so that cores seldom write to one cache line.
type lookupCounts [32]struct {
	_        [80]byte
	outcomes [len(outcomes)][2]atomic.Int64 // without and with a wait
}

func (c *lookupCounts) add(reason Reason, waited bool) {
	outcome, wait := 0, 0
	for outcome < len(outcomes)-1 && outcomes[outcome] != reason {
		outcome++
	}
	if waited {
		wait = 1
	}
	// The address of a local variable tells goroutines apart.
	stripe := uint32(uintptr(unsafe.Pointer(&wait))>>11) * 0x9e3779b1 >> 27
	c[stripe].outcomes[outcome][wait].Add(1)
}
