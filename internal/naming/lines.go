package naming

import (
	"github.com/symreplay/symreplay/internal/naming/dwarf"
	"github.com/symreplay/symreplay/internal/naming/symtab"
	"github.com/symreplay/symreplay/internal/object/elffile"
)

// lines gives the places in the source and the inlined calls that DWARF records.
type lines struct {
	data  *dwarf.Data
	shift uint64 // from its addresses to the binary's
}

func newLines(main, alt *elffile.File, shift uint64, warn func(error)) *lines {
	if data := dwarf.New(main, alt, warn); data != nil {
		return &lines{data, shift}
	}
	return nil
}

// frames appends the frames at addr, innermost first, or none if DWARF adds
// nothing to the symbol. sym is nil in a gap. bounded says that DWARF has the
// function's extent, so the answer does not rest on the symbol's size.
func (l *lines) frames(dst []Frame, addr uint64, sym *symtab.Entry) (frames []Frame, bounded bool) {
	var at dwarf.Frame
	if !l.data.Lookup(addr-l.shift, &at) {
		return dst, false
	}
	start, bounded := at.Start()
	if bounded && start == 0 && sym != nil && sym.Start != 0 {
		return dst, false // discarded code, in a program that has real code at 0
	}
	if bounded {
		start += l.shift
	}
	frames = dst
	for ; at.Inlined(); at.Next() {
		// Without a name the call is left out, and counts as part of its caller.
		if symbol, function := at.Name(); function != "" {
			frames = appendFrame(frames, &at, symbol, function)
			frames[len(frames)-1].Inlined = true
		}
	}
	// The symbol is preferred, so that a function has one name with lines and
	// without. DWARF's may also be unqualified, or an internal alias.
	if sym != nil && (!sym.Inferred || !bounded || start == sym.Start) {
		frames, start = appendFrame(frames, &at, sym.Symbol, sym.Function), sym.Start
	} else if symbol, function := at.Name(); function != "" {
		frames = appendFrame(frames, &at, symbol, function)
	} else {
		return dst, false
	}
	frames[len(frames)-1].Start = start
	return frames, bounded
}

func appendFrame(frames []Frame, at *dwarf.Frame, symbol, function string) []Frame {
	frames = append(frames, Frame{})
	f := &frames[len(frames)-1]
	f.Function, f.Symbol, f.File, f.Line, f.Column = function, symbol, at.File, at.Line, at.Column
	return frames
}

func (l *lines) size() int64 { return l.data.Size() }

func (l *lines) close() { l.data.Close() }
