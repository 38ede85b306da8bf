package v8log

import (
	"cmp"
	"slices"
	"sync"

	"github.com/symreplay/symreplay/codemap"
	"github.com/symreplay/symreplay/symbolize"
)

// unlogged is what is known of code that the log never announced. In the heap's
// map it has only its least size, so that it ends no live neighbour.
type unlogged struct {
	least uint64
	// most is the largest size that its moves allow, or zero.
	most uint64
	// exact says that most is its size.
	exact bool
	// span is its source, if the log gave that.
	span  sourceSpan
	moves int
}

// usualReach is how far unlogged code is assumed to reach where no neighbour
// bounds it. Few functions are larger.
const usualReach = 4 << 10

func (u *unlogged) reach() uint64 {
	if u.most == 0 && u.moves > 0 {
		return max(u.least, usualReach)
	}
	return max(u.least, u.most)
}

// lostCode keeps where unlogged code may have reached, beyond its least size.
type lostCode struct {
	// pages holds the numbers of the pages that any of it may have reached.
	pages     map[uint64]bool
	lifetimes []lostStay
	// since holds the lifetimes whose start the log shows. In until are those that
	// it shows only the end of: the code came at some time before it moved away.
	since, until codemap.Map[*code]
	// moves counts the moves of unlogged code, and recovered those that got a name.
	moves, recovered int
}

type lostStay struct {
	code       *code
	addr       uint64
	born, died symbolize.Time // died is zero until finish, for a lifetime in since
}

// createUnlogged records code that shows only by the line that gives its source.
func (h *heap) createUnlogged(t symbolize.Time, addr, size uint64, span sourceSpan) {
	h.applyMoves()
	c := &code{unlogged: &unlogged{least: size, span: span}}
	if h.code.Load(t, addr, size, c) == nil {
		h.pages.get(addr)
		h.lastCreation = t
		h.lost.lifetimes = append(h.lost.lifetimes, lostStay{code: c, addr: addr, born: t})
	}
}

// moveUnlogged records a move from where the log has no code.
func (h *heap) moveUnlogged(m *move) {
	header := h.headers.likely()[0]
	c := &code{unlogged: &unlogged{least: 1}, lastMove: m.t}
	if h.code.MoveUnknown(m.t, m.from+header, m.to+header, 1, c) == nil {
		h.lost.lifetimes = append(h.lost.lifetimes, lostStay{c, m.from + header, m.page.emptySince(), m.t})
		h.lost.moved(c, m, header)
	}
}

func (l *lostCode) moved(c *code, m *move, header uint64) {
	u := c.unlogged
	u.moves++
	for _, gap := range [...]uint64{m.fromGap, m.toGap} {
		if gap > header && !u.exact && (u.most == 0 || gap-header < u.most) {
			u.most = gap - header
		}
	}
	// Two objects that are as far apart after the move as before were neighbours.
	u.exact = u.exact || m.fromGap == m.toGap && m.fromGap == u.most+header && u.most > 0
	l.lifetimes = append(l.lifetimes, lostStay{code: c, addr: m.to + header, born: m.t})
}

// finish names what the source of other code names, and maps each lifetime at its
// full reach, which is known only now.
func (l *lostCode) finish(h *heap) {
	type event struct {
		t        symbolize.Time
		lifetime *lostStay
		in       *codemap.Map[*code]
	}
	var events []event
	spans := sync.OnceValue(h.functionsBySpan)
	for i := range l.lifetimes {
		s, in := &l.lifetimes[i], &l.until
		if s.code.fn == nil && s.code.unlogged.span != (sourceSpan{}) {
			s.code.fn = spans()[s.code.unlogged.span]
		}
		if s.died == 0 {
			lifetime, _ := h.code.Lookup(s.addr, s.born)
			s.died, in = lifetime.Died, &l.since
		}
		if s.born < s.died {
			events = append(events, event{s.born, s, in}, event{s.died, s, in})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.t, b.t) })
	l.pages = make(map[uint64]bool)
	counted := make(map[*code]bool)
	for _, e := range events {
		// A lifetime that the map refuses lies past the end of the address space.
		if c := e.lifetime.code; e.t == e.lifetime.born {
			_ = e.in.Load(e.t, e.lifetime.addr, c.unlogged.reach(), c)
			l.pages[e.lifetime.addr/pageSize] = true
			l.pages[(e.lifetime.addr+c.unlogged.reach()-1)/pageSize] = true
			l.count(c, counted)
		} else if lifetime, ok := e.in.Lookup(e.lifetime.addr, 0); ok && lifetime.Value == c && e.t != codemap.Forever {
			_ = e.in.Unload(e.t, lifetime.Start)
		}
	}
	l.lifetimes = nil
}

func (l *lostCode) near(addr uint64) bool { return l.pages[addr/pageSize] }

func (l *lostCode) count(c *code, counted map[*code]bool) {
	if !counted[c] {
		counted[c] = true
		l.moves += c.unlogged.moves
		if c.fn != nil {
			l.recovered += c.unlogged.moves
		}
	}
}

// overrule weighs a finding, of code that came at born and is not proved alive,
// against unlogged code that may have covered addr.
func (l *lostCode) overrule(f finding, born symbolize.Time, addr uint64, t symbolize.Time) finding {
	lifetime, ok := l.since.Lookup(addr, t)
	certain := ok && lifetime.Value.unlogged.exact
	if !ok || f.code != nil && lifetime.Born < born {
		lifetime, ok = l.until.Lookup(addr, t)
		if !ok {
			return f
		}
		certain = false
	}
	c := lifetime.Value
	if f.code != nil && !certain {
		f.flags, f.other = f.flags|symbolize.FlagAmbiguous, c.fn
		return f
	}
	found := c.finding(lifetime.Start)
	found.other = f.other
	if f.code != nil {
		found.other = f.code.fn
	}
	if c.fn != nil && !c.unlogged.exact && addr-lifetime.Start >= c.unlogged.least {
		found.flags |= symbolize.FlagSizeInferred
	}
	return found
}
