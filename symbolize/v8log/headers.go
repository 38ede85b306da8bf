package v8log

import (
	"cmp"
	"slices"

	"github.com/symreplay/symreplay/codemap"
)

// maxHeader is above any header seen: they run from 0x22 to 0x60 bytes.
const maxHeader = 0x80

// headers learns how far code lies behind the address that its moves give.
//
// Up to node 12 a move gives the heap object, and a creation its first
// instruction. The header between them varies with the version, the word size
// and the kind of code, so every move votes for the distance to the code just
// behind it, and for each kind the distance with the most votes is the header.
type headers struct {
	// none says that this version's moves give the instruction.
	none   bool
	byKind map[uint8]*ballot
	total  [maxHeader + 1]int
	// winners holds each kind's header, the most voted for first.
	winners []uint64
}

type ballot struct {
	votes  [maxHeader + 1]int
	winner uint64
}

var noHeader = []uint64{0}

func (hs *headers) learn(m *codemap.Map[*code], moves []move) {
	if hs.none {
		return
	}
	changed := false
	for _, mv := range moves {
		for _, lifetime := range m.Range(mv.from, mv.from+maxHeader+1, 0) {
			if lifetime.Start >= mv.from && lifetime.Value.unlogged == nil {
				changed = hs.vote(lifetime.Value.kind, lifetime.Start-mv.from) || changed
			}
		}
	}
	if changed {
		hs.winners = hs.winners[:0]
		for _, b := range hs.byKind {
			hs.winners = append(hs.winners, b.winner)
		}
	}
	slices.SortFunc(hs.winners, func(a, b uint64) int { return cmp.Or(hs.total[b]-hs.total[a], cmp.Compare(a, b)) })
	hs.winners = slices.Compact(hs.winners)
}

// vote reports whether the kind has a new winner. The nearer code wins a tie.
func (hs *headers) vote(kind uint8, header uint64) (changed bool) {
	b := hs.byKind[kind]
	if b == nil {
		if hs.byKind == nil {
			hs.byKind = make(map[uint8]*ballot)
		}
		b, changed = &ballot{winner: header}, true
		hs.byKind[kind] = b
	}
	b.votes[header]++
	hs.total[header]++
	if lead := b.votes[header] - b.votes[b.winner]; lead > 0 || lead == 0 && header < b.winner {
		b.winner, changed = header, true
	}
	return changed
}

// likely returns the headers to try, the likeliest first. It is never empty.
func (hs *headers) likely() []uint64 {
	if len(hs.winners) == 0 {
		return noHeader
	}
	return hs.winners
}

func (hs *headers) fits(c *code, header uint64) bool {
	b := hs.byKind[c.kind]
	return b == nil && header == 0 || b != nil && b.winner == header || c.unlogged != nil
}

// confirmed reports whether more than one move, which may be chance, speaks for a header.
func (hs *headers) confirmed(header uint64) bool { return hs.total[header] > 1 }
