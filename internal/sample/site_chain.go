package sample

import (
	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/unwind"
)

// WholeFrom returns the index from which the answers of a named chain show that it needs no repair.
func WholeFrom(chain []Site) int {
	n := len(chain)
	if n > 0 && chain[n-1].answer.Role&answers.Root != 0 {
		n--
	} else if n == 1 {
		return 1
	}
	for n > 0 && chain[n-1].answer.Role&answers.Linked != 0 {
		n--
	}
	return n
}

// LeafGap stands for a gap between a sampled function and a return address of the same file.
type LeafGap struct {
	// function and above are file offsets, and the ID of the answer above stands for the file.
	function, above uint64
	id              answers.ID
}

// LeafGapOf returns the gap between the first two Sites of a named chain, if what fills it
// depends on nothing but the first's function and the second's address.
func LeafGapOf(chain []Site) (LeafGap, bool) {
	if len(chain) < 2 || chain[0].answer.Role&answers.Unlinked == 0 || !InOneMapping(chain[:2]) {
		return LeafGap{}, false
	}
	frames := chain[0].answer.Frames
	if len(frames) == 0 || frames[len(frames)-1].Start == 0 {
		return LeafGap{}, false
	}
	above := &chain[1]
	return LeafGap{frames[len(frames)-1].Start, above.Addr - above.mapping.Start + above.mapping.Offset, above.answer.ID}, true
}

// InOneMapping reports whether one mapped file has named all the Sites.
func InOneMapping(sites []Site) bool {
	for i := range sites {
		if sites[i].mapping != sites[0].mapping || !sites[i].inFile {
			return false
		}
	}
	return true
}

// Rebase moves Sites of one mapping to where another has their file. to is that of the last.
func Rebase(sites []Site, to *Site) {
	distance := to.Addr - sites[len(sites)-1].Addr
	for i := range sites {
		sites[i].Addr += distance
		sites[i].mapping = to.mapping
	}
}

// NameCallers names the first Sites of a stack, for as long as they are return addresses between
// start and end, and known has their offsets in the mapping's file. It says how many those are.
// Nine in ten frames of a recording are named by this loop alone.
func NameCallers(stack []Site, known *answers.View, mapping *model.Mapping, start, end uint64) int {
	bias := mapping.Start - mapping.Offset
	for i := range stack {
		at := &stack[i]
		if !at.Return || at.Method == unwind.MethodCallTarget || at.Addr <= start || at.Addr >= end || !known.Find(at.Addr-1-bias, &at.answer) {
			return i
		}
		SetFile(at, mapping)
	}
	return len(stack)
}
