package codemap_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/codemap"
)

type code = codemap.Code[int]

// model is the specification: a plain list, searched from end to end.
type model struct {
	lifetimes []code
	who       []int // which piece of code each lifetime belongs to
}

func (m *model) at(addr uint64, t codemap.Time) int {
	if t == 0 {
		t = codemap.Forever - 1
	}
	return slices.IndexFunc(m.lifetimes, func(c code) bool {
		return c.Start <= addr && addr < c.Start+c.Size && c.Born <= t && t < c.Died
	})
}

func (m *model) liveAt(addr uint64) int {
	return slices.IndexFunc(m.lifetimes, func(c code) bool { return c.Start == addr && c.Died == codemap.Forever })
}

func (m *model) clear(t codemap.Time, addr, size uint64) {
	for i, c := range m.lifetimes {
		if c.Died == codemap.Forever && c.Start < addr+size && addr < c.Start+c.Size {
			m.lifetimes[i].Died = t
		}
	}
}

func (m *model) add(t codemap.Time, who int, c code) {
	m.clear(t, c.Start, c.Size)
	c.Born, c.Died = t, codemap.Forever
	m.lifetimes, m.who = append(m.lifetimes, c), append(m.who, who)
}

func (m *model) history(i int) (lifetimes []code) {
	for j, c := range m.lifetimes {
		if m.who[j] == m.who[i] {
			lifetimes = append(lifetimes, c)
		}
	}
	return lifetimes
}

func (m *model) forget(before codemap.Time) {
	var kept model
	for i, c := range m.lifetimes {
		if c.Died > before {
			kept.lifetimes, kept.who = append(kept.lifetimes, c), append(kept.who, m.who[i])
		}
	}
	*m = kept
}

// trial gives the same random events to a Map and to the model.
type trial struct {
	*testing.T
	*rand.Rand
	got         codemap.Map[int]
	want        model
	now         codemap.Time
	base, width uint64
}

func newTrial(t *testing.T, seed uint64) *trial {
	r := rand.New(rand.NewPCG(seed, 1))
	// Narrow heaps make addresses be reused; the bases put bucket edges inside.
	return &trial{T: t, Rand: r, width: 64 << r.IntN(14), base: []uint64{0, 1<<32 - 40, 1<<64 - 1<<24}[r.IntN(3)]}
}

func (x *trial) addr() uint64 { return x.base + x.Uint64N(x.width) }
func (x *trial) size() uint64 { return 1 + x.Uint64N(max(x.width>>x.IntN(12), 4)) }

// source mostly picks the start of some code, living or dead.
func (x *trial) source() uint64 {
	if n := len(x.want.lifetimes); n > 0 && x.IntN(8) > 0 {
		return x.want.lifetimes[n-1-x.IntN(min(n, 12))].Start
	}
	return x.addr()
}

func (x *trial) step(n int) {
	x.now += codemap.Time(x.IntN(3)) // one in three is a tie
	t, from, to, size := x.now, x.source(), x.addr(), x.size()
	i, kind := x.want.liveAt(from), x.IntN(20)
	var wantErr error
	if i < 0 {
		wantErr = codemap.ErrNoCode
	}
	switch {
	case kind < 9:
		require.NoError(x, x.got.Load(t, to, size, n))
		x.want.add(t, n, code{Start: to, Size: size, Value: n})
	case kind < 15:
		require.Equal(x, wantErr, x.got.Move(t, from, to))
		if i < 0 {
			require.NoError(x, x.got.MoveUnknown(t, from, to, size, n))
			x.want.clear(t, from, size)
			x.want.add(t, n, code{Start: to, Size: size, Value: n, Unknown: true})
			return
		}
		c := x.want.lifetimes[i]
		x.want.lifetimes[i].Died, c.Start = t, to
		x.want.add(t, x.want.who[i], c)
	case kind < 16:
		require.Equal(x, wantErr, x.got.Unload(t, from))
		if i >= 0 {
			x.want.lifetimes[i].Died = t
		}
	case kind < 18:
		require.Equal(x, wantErr, x.got.Rename(t, from, n))
		if i >= 0 {
			x.want.add(t, x.want.who[i], code{Start: from, Size: x.want.lifetimes[i].Size, Value: n})
		}
	default:
		x.identify(i, from, n)
	}
}

func (x *trial) identify(i int, addr uint64, value int) {
	err := x.got.Identify(0, addr, 0, value)
	if i < 0 || !x.want.lifetimes[i].Unknown {
		require.Equal(x, codemap.ErrNoCode, err)
		return
	}
	require.NoError(x, err)
	for j := range x.want.lifetimes {
		if c := &x.want.lifetimes[j]; x.want.who[j] == x.want.who[i] {
			c.Value, c.Unknown, c.Inferred = value, false, true
		}
	}
}

func (x *trial) check() {
	addr, t := x.source()+x.Uint64N(3)-1, codemap.Time(x.Uint64N(uint64(x.now)+2))
	if x.IntN(2) == 0 {
		addr = x.addr()
	}
	got, ok := x.got.Lookup(addr, t)
	i := x.want.at(addr, t)
	require.Equal(x, i >= 0, ok, "%#x at %d", addr, t)
	if ok {
		require.Equal(x, x.want.lifetimes[i], got)
		require.Equal(x, x.want.history(i), x.got.History(addr, t))
	}
	start := x.addr()
	end, t := start+x.size(), t+1
	var want []code
	for _, c := range x.want.lifetimes {
		if c.Start < end && start < c.Start+c.Size && c.Born <= t && t < c.Died {
			want = append(want, c)
		}
	}
	slices.SortFunc(want, func(a, b code) int { return cmp.Compare(a.Start, b.Start) })
	require.Equal(x, want, x.got.Range(start, end, t))
}

func TestAgainstAList(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			x := newTrial(t, seed)
			for n := range 800 {
				x.step(n)
				x.check()
				if seed%3 == 0 && x.now > 1 && x.IntN(100) == 0 {
					before := codemap.Time(1 + x.Uint64N(uint64(x.now)-1))
					x.got.Forget(before)
					x.want.forget(before)
				}
			}
		})
	}
}

func TestLoadsInAnyOrder(t *testing.T) {
	for seed := range uint64(15) {
		x := newTrial(t, seed)
		for n := range 500 {
			x.now++
			x.want.add(x.now, n, code{Start: x.addr(), Size: x.size(), Value: n})
		}
		for _, i := range x.Perm(len(x.want.lifetimes)) {
			c := x.want.lifetimes[i]
			require.NoError(t, x.got.Load(c.Born, c.Start, c.Size, c.Value))
		}
		for range 500 {
			x.check()
		}
	}
}
