//go:build unix

package bench

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/symreplay/symreplay/codemap"
)

const codemapEvents = 1_000_000

// A moment is an address that held code, and when.
type moment struct {
	addr uint64
	time codemap.Time
}

// codeSize is mostly a few hundred bytes, and now and then up to 128 KiB.
func codeSize(r *rand.Rand) uint64 {
	if r.IntN(100) == 0 {
		return 32 * (1 + r.Uint64N(4096))
	}
	return 32 * (1 + r.Uint64N(32<<r.IntN(2)))
}

// fillHeap makes a million events in a heap that is allocated in order and wraps
// around at its size. It notes a moment for each.
func fillHeap(b *testing.B, m *codemap.Map[string], heapSize uint64, movePercent int, moments []moment) {
	const base = 0x7f0000000000
	r, next := rand.New(rand.NewPCG(1, 2)), uint64(0)
	for n := range moments {
		t, size := codemap.Time(n+1), codeSize(r)
		var (
			source codemap.Code[string]
			moves  bool
			err    error
		)
		if n > 0 && r.IntN(100) < movePercent {
			source, moves = m.Lookup(moments[n-1-r.IntN(min(n, 20000))].addr, 0)
		}
		if moves {
			size, err = source.Size, m.Move(t, source.Start, base+next)
		} else {
			err = m.Load(t, base+next, size, "name")
		}
		if err != nil {
			b.Fatal(err)
		}
		moments[n], next = moment{base + next + r.Uint64N(size), t}, (next+size)%heapSize
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// BenchmarkCodemapPast looks into the past of a million events. B/event includes the
// name's header.
func BenchmarkCodemapPast(b *testing.B) {
	const lookups = 200_000
	r := rand.New(rand.NewPCG(3, 4))
	for _, shape := range []struct {
		name        string
		heap        uint64
		movePercent int
	}{{"all-live", 1 << 40, 0}, {"reuse", 128 << 20, 0}, {"reuse-and-moves", 128 << 20, 50}, {"small-heap", 1 << 20, 30}} {
		b.Run(shape.name, func(b *testing.B) {
			var m codemap.Map[string]
			moments := make([]moment, codemapEvents)
			empty := liveHeap()
			filling := cpuTimeOf(func() { fillHeap(b, &m, shape.heap, shape.movePercent, moments) })
			held := liveHeap() - empty
			r.Shuffle(len(moments), func(i, j int) { moments[i], moments[j] = moments[j], moments[i] })
			var ours time.Duration
			for b.Loop() {
				ours += cpuTimeOf(func() {
					for _, q := range moments[:lookups] {
						if _, ok := m.Lookup(q.addr, q.time); !ok {
							b.Fatalf("nothing at %#x at %d", q.addr, q.time)
						}
					}
				})
			}
			b.ReportMetric(float64(ours)/float64(b.N)/lookups, "ns/op")
			b.ReportMetric(float64(held)/codemapEvents, "B/event")
			b.ReportMetric(float64(filling)/codemapEvents, "ns/event")
		})
	}
}
