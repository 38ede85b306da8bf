package v8log

import (
	"github.com/symreplay/symreplay/codemap"
	"github.com/symreplay/symreplay/symbolize"
)

// A burst is the moves of one collection. They are applied together, because
// each tells about the others: headers are learnt from all of them, and an
// object is no larger than the distance to the next one that moved.
type burst struct {
	number int // from 1
	moves  []move
	pages  []*page // that it empties
}

type move struct {
	t        symbolize.Time
	from, to uint64
	page     *page // of from
	// The distance to the next source and destination on their pages, or zero.
	fromGap, toGap uint64
}

const (
	// A collection that compacts moves hundreds of functions or more.
	minCompaction = 8
	// maxBurst bounds the memory of moves that wait.
	maxBurst = 1 << 20
)

// move queues a move. One collection never both empties and fills a page, so a
// move that would has begun the next.
func (h *heap) move(t symbolize.Time, from, to uint64) {
	b, source, target := &h.burst, h.pages.get(from), h.pages.get(to)
	if source.inBurst == b.number || target.outBurst == b.number || source == target || len(b.moves) == maxBurst {
		h.applyMoves()
	}
	if len(b.moves) == 0 {
		h.endDump()
		b.number++
	}
	if source.outBurst == b.number {
		source.evacuations[len(source.evacuations)-1].last = t
		if before := &b.moves[source.out]; before.from < from {
			before.fromGap = from - before.from
		}
	} else if source != target {
		source.evacuations = append(source.evacuations, evacuation{first: t, last: t})
		b.pages = append(b.pages, source)
	}
	if target.inBurst == b.number {
		if before := &b.moves[target.in]; before.to < to {
			before.toGap = to - before.to
		}
	}
	source.outBurst, source.out = b.number, len(b.moves)
	target.inBurst, target.in = b.number, len(b.moves)
	b.moves = append(b.moves, move{t: t, from: from, to: to, page: source})
}

// applyMoves ends the burst.
func (h *heap) applyMoves() {
	b := &h.burst
	if len(b.moves) == 0 {
		return
	}
	h.headers.learn(&h.code, b.moves)
	for i := range b.moves {
		h.apply(&b.moves[i])
	}
	for _, p := range b.pages {
		p.evacuations[len(p.evacuations)-1].sure = len(b.moves) >= minCompaction
	}
	b.moves, b.pages, h.newest = b.moves[:0], b.pages[:0], nil
}

func (h *heap) apply(m *move) {
	lifetime, ok := h.source(m.from)
	if !ok || h.wasReplaced(lifetime, m) {
		h.moveUnlogged(m)
		return
	}
	header, c := lifetime.Start-m.from, lifetime.Value
	if h.code.Move(m.t, lifetime.Start, m.to+header) != nil {
		return // to the end of the address space
	}
	c.lastMove = m.t
	if c.unlogged != nil {
		h.lost.moved(c, m, header)
	} else if header != 0 && !h.headers.confirmed(header) {
		c.guessed = true
	}
}

// source returns the code whose object, or whose first instruction, is at addr.
func (h *heap) source(addr uint64) (codemap.Code[*code], bool) {
	for _, header := range h.headers.likely() {
		lifetime, ok := h.code.Lookup(addr+header, 0)
		if ok && lifetime.Start == addr+header && h.headers.fits(lifetime.Value, header) {
			return lifetime, true
		}
	}
	return codemap.Code[*code]{}, false
}

// wasReplaced reports whether what moved cannot be the code that the log put at
// that address, but must be unlogged code that took its place.
func (h *heap) wasReplaced(lifetime codemap.Code[*code], m *move) bool {
	// An evacuation proves death only if code was created since, for otherwise
	// this move may belong to it.
	left := m.page.evacuationAfter(lifetime.Born)
	return left.sure && left.last <= h.lastCreation ||
		m.page.freedAfter(lifetime.Born) <= m.t || m.fromGap != 0 && lifetime.Size > m.fromGap
}
