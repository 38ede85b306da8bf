package codemap_test

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/codemap"
)

func nameAt(m *codemap.Map[string], addr uint64, t codemap.Time) string {
	code, _ := m.Lookup(addr, t)
	return code.Value
}

func TestIdentifyNamesAndWidensThePast(t *testing.T) {
	var m codemap.Map[string]
	require.NoError(t, m.Load(1, 0x2080, 0x20, "dead"))
	require.NoError(t, m.MoveUnknown(10, 0x1000, 0x2000, 0, ""))
	require.NoError(t, m.Move(20, 0x2000, 0x9000))
	assert.Equal(t, "dead", nameAt(&m, 0x2088, 15))

	require.NoError(t, m.Identify(30, 0x9000, 0x3000, "found"))
	got, _ := m.Lookup(0x2088, 15)
	assert.Equal(t, codemap.Code[string]{Start: 0x2000, Size: 0x3000, Born: 10, Died: 20, Value: "found", Inferred: true}, got)
	assert.Equal(t, "dead", nameAt(&m, 0x2088, 9))
	assert.Empty(t, nameAt(&m, 0x2088, 20), "it was overwritten, and does not come back")
	assert.Equal(t, "found", nameAt(&m, 0xbfff, 0))
	assert.ErrorIs(t, m.Identify(30, 0x9000, 0, "again"), codemap.ErrNoCode)
}

func TestIdentifyYieldsToLaterLoads(t *testing.T) {
	var m codemap.Map[string]
	require.NoError(t, m.MoveUnknown(10, 0x1000, 0x2000, 0, ""))
	require.NoError(t, m.Load(20, 0x2040, 0x40, "later"))
	require.NoError(t, m.Identify(10, 0x2000, 0x100, "found"))
	assert.Equal(t, "found", nameAt(&m, 0x2048, 19))
	assert.Equal(t, "later", nameAt(&m, 0x2048, 20))
	assert.Empty(t, nameAt(&m, 0x2000, 20))
}

func TestALoadIsNoEvidenceAboutUnknownCode(t *testing.T) {
	var m codemap.Map[string]
	require.NoError(t, m.MoveUnknown(10, 0x1000, 0x2000, 8, ""))
	require.NoError(t, m.Load(20, 0x2000, 8, "newcomer"))
	got, _ := m.Lookup(0x2000, 15)
	assert.True(t, got.Unknown)
}

func TestLateEvents(t *testing.T) {
	var m codemap.Map[string]
	require.NoError(t, m.Load(50, 0x1000, 16, "timed"))
	require.NoError(t, m.Move(90, 0x1000, 0x3000))
	require.NoError(t, m.Load(0, 0x1000, 16, "from the start"))
	require.NoError(t, m.Unload(20, 0x1000))
	require.NoError(t, m.Rename(70, 0x1000, "renamed"))
	for when, want := range map[codemap.Time]string{1: "from the start", 20: "", 69: "timed", 70: "renamed", 90: ""} {
		assert.Equal(t, want, nameAt(&m, 0x1000, when), "at %d", when)
	}
	assert.Equal(t, "renamed", nameAt(&m, 0x3000, 0))
	assert.Len(t, m.History(0x3000, 0), 3)
}

func TestRanges(t *testing.T) {
	var m codemap.Map[string]
	assert.ErrorIs(t, m.Load(1, math.MaxUint64-3, 8, "wraps"), codemap.ErrRange)
	assert.ErrorIs(t, m.Load(1, 0, 1<<32, "huge"), codemap.ErrRange)
	require.NoError(t, m.Load(1, 0x1000, 1<<32-1, "largest"))
	require.NoError(t, m.Load(2, 0x2000, 0, "empty"))
	assert.ErrorIs(t, m.Move(3, 0x1000, math.MaxUint64-8), codemap.ErrRange)
	assert.Equal(t, "largest", nameAt(&m, 1<<32+0xffe, 0))
	assert.Empty(t, nameAt(&m, 1<<32+0xfff, 0))
	assert.Len(t, m.Range(0, math.MaxUint64, 1), 1)
}

func TestReadersAndAWriter(t *testing.T) {
	const loads = 20000
	addr := func(n uint64) uint64 { return n % 61 * 64 }
	var (
		m    codemap.Map[uint64]
		done atomic.Uint64
		wg   sync.WaitGroup
	)
	for range 3 {
		wg.Go(func() {
			for n := done.Load(); n < loads; n = done.Load() {
				code, ok := m.Lookup(addr(n)+8, codemap.Time(n))
				forgotten := done.Load() > n+1000
				if n > 0 && !forgotten && !assert.True(t, ok && code.Value == n, "load %d: %+v", n, code) {
					return
				}
				m.History(addr(n), 0)
				runtime.Gosched()
			}
		})
	}
	for n := uint64(1); n <= loads; n++ {
		assert.NoError(t, m.Load(codemap.Time(n), addr(n), 64, n))
		done.Store(n)
		if n%5000 == 0 {
			m.Forget(codemap.Time(n - 1000))
		}
	}
	wg.Wait()
}

func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemory(t *testing.T) {
	const events = 200000
	var m codemap.Map[string]
	empty := heapBytes()
	for n := range uint64(events) {
		require.NoError(t, m.Load(codemap.Time(n+1), n%(events/10)*320, 300, "name"))
	}
	full := heapBytes() - empty
	assert.Less(t, full, int64(100*events))
	assert.Zero(t, testing.AllocsPerRun(100, func() { m.Lookup(0x1234, 5000) }))
	m.Forget(events)
	assert.Less(t, heapBytes()-empty, full/4)
	assert.Equal(t, "name", nameAt(&m, 0, 0))
}

// BenchmarkOneAddress shows that neither events nor lookups slow down in
// proportion when one place is used again and again beside a lasting neighbour.
func BenchmarkOneAddress(b *testing.B) {
	for name, event := range map[string]func(m *codemap.Map[string], n uint64) error{
		"loads": func(m *codemap.Map[string], n uint64) error { return m.Load(codemap.Time(n+2), 0x1100, 64, "f") },
		"moves": func(m *codemap.Map[string], n uint64) error {
			return m.Move(codemap.Time(n+2), 0x1100+n%2*64, 0x1140-n%2*64)
		},
	} {
		for _, events := range []uint64{100_000, 1_000_000} {
			b.Run(fmt.Sprint(name, "/", events), func(b *testing.B) {
				var m codemap.Map[string]
				require.NoError(b, m.Load(1, 0x1000, 64, "neighbour"))
				require.NoError(b, m.Load(1, 0x1100, 64, "f"))
				for n := range events {
					if err := event(&m, n); err != nil {
						b.Fatal(err)
					}
				}
				building := b.Elapsed()
				for n := uint64(0); b.Loop(); n++ {
					m.Lookup(0x1000+n%2*0x100, codemap.Time(1+n*7919%events))
				}
				b.ReportMetric(float64(building)/float64(events), "ns/event")
			})
		}
	}
}
