package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// A headroom is how far the heap may grow beyond what is live before it is collected.
type headroom struct{ percent, bytes uint64 }

var (
	// Go's own rule collects first at 4 MB, and early collections take a tenth of a short run.
	usualHeadroom = headroom{100, 24 << 20}
	// Decoding DWARF keeps most of what it allocates, and the demangler's garbage is soon dead.
	demanglingHeadroom = headroom{45, 3 << 20}
	// Making an index is long, and collecting more often would slow it by a twentieth.
	indexingHeadroom = headroom{80, 24 << 20}
	// An index's heap is little but names, which cost nothing to scan.
	indexHeadroom = headroom{0, 10 << 20}
)

const (
	// leastHeap is the least that the collector's percentage is taken of.
	leastHeap = 4 << 20
	// A replay of a perf.data keeps nearly all that it allocates until its files are decoded,
	// so collecting earlier than this frees little, and takes a tenth of a short one.
	firstReplayHeap = 96 << 20
	// The same goes for the DWARF of a library the size of libc.
	firstDecodingHeap = 48 << 20
)

// A pacer keeps a headroom, by setting the collector's percentage after each collection.
// A ballast would do too, but allocating one starts a collection, which is a quarter of
// a lookup in an index. A nil pacer leaves the collector alone.
type pacer struct{ current atomic.Pointer[headroom] }

// collector is nil except under Main.
var collector *pacer

// newPacer returns nil if the user has set the collector's pace.
func newPacer() *pacer {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	p := new(pacer)
	p.keep(&usualHeadroom)
	p.await()
	return p
}

func (p *pacer) keep(current *headroom) {
	if p != nil {
		p.current.Store(current)
		p.pace(0)
	}
}

func (p *pacer) pace(live uint64) {
	current := p.current.Load()
	debug.SetGCPercent(int(current.percent + 100*current.bytes/max(live, leastHeap)))
}

// postpone has the first collection wait until the heap has some size.
func (p *pacer) postpone(bytes uint64) {
	if p != nil {
		debug.SetGCPercent(int(100 * bytes / leastHeap))
	}
}

// await has pace called after the next collection, and so on.
func (p *pacer) await() {
	runtime.AddCleanup(new(*byte), func(p *pacer) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		p.pace(live[0].Value.Uint64())
		p.await()
	}, p)
}
