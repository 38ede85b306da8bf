package elfsym

import (
	"errors"

	"github.com/symreplay/symreplay/internal/naming/pclntab"
	"github.com/symreplay/symreplay/internal/naming/symtab"
	"github.com/symreplay/symreplay/internal/object/elffile"
)

// Frame is one function at an address.
type Frame struct {
	// Function is the demangled name with its parameters, or "name@plt".
	Function string
	// Symbol is the name as the file has it.
	Symbol string
	// File, Line and Column give the place in the source: that of the address
	// in the innermost frame, and that of the inlined call in the others.
	// They are zero where unknown.
	File   string
	Line   int
	Column int
	// StartLine is the line on which the function's definition begins; zero
	// where unknown.
	StartLine int
	// Start is the function's first ELF virtual address. It is zero in an
	// inlined frame and where unknown.
	Start uint64
	// Inlined says that the function was inlined into the next frame.
	Inlined bool

	_ string // gives it the layout of symbolize.Frame, so that the two share buffers
}

// Reason says why an address has no name. The set may grow; the values are
// stable, and the same as package symbolize's.
type Reason string

// The reasons that Lookup gives.
const (
	// ReasonUnmapped: the address is outside the file's code.
	ReasonUnmapped Reason = "unmapped"
	// ReasonStripped: there is no full symbol table, and nothing else names
	// this code.
	ReasonStripped Reason = "stripped"
	// ReasonGap: the address lies between the symbols of a full table.
	ReasonGap Reason = "gap"
	// ReasonBadFile: the part of the file that could name it is unreadable.
	ReasonBadFile Reason = "bad-file"
)

// Result is what a File knows of an address.
type Result struct {
	// Frames holds the function at the address, preceded by the functions
	// inlined there, innermost first. It is empty on a miss.
	Frames []Frame
	// SizeInferred says that the function's symbol has no size, so the address
	// may belong to code after it that has no symbol.
	SizeInferred bool
	// Reason says why Frames is empty.
	Reason Reason
	// Region describes the unnamed stretch that a miss lies in, such as
	// "between f and g". It is the same for every address of the stretch.
	Region string
	// Err is the error behind a miss, if there is one: the damage, or why a
	// debug file was refused.
	Err error
}

// Lookup names an ELF virtual address. To name a call by its return address,
// subtract 1 first.
//
// The frames are written over buf, which may be nil. The first lookup indexes
// the symbols, and the first in each function reads its name and lines; after
// that, a lookup with enough room in buf allocates nothing and takes no lock.
func (f *File) Lookup(addr uint64, buf []Frame) (res Result) {
	// What was read before needs nothing from the mapping, so it skips the gate.
	if t := f.golang.known(); t != nil && !f.gate.Closed() {
		if site, line, start := t.Shortcut(addr); site != nil {
			res.Frames = appendSites(buf[:0], site, line, start)
			return res
		}
		if fn := t.Known(addr); fn != nil {
			res.Frames = appendGo(buf[:0], t, fn, addr)
			return res
		}
	} else if t := f.index.Load(); t != nil && f.lines == nil && !f.gate.Closed() {
		switch e := t.Known(addr); {
		case e != nil && e.Symbol != "":
			res.Frames, res.SizeInferred = appendSymbol(buf[:0], e), e.Inferred
			return res
		case e != nil && f.golang == nil:
			res.Frames, res.Region = buf[:0], e.Region()
			res.Reason, res.Err = f.whyUnnamed(t)
			return res
		}
	}
	if err := f.read(func() { f.lookup(addr, buf[:0], &res) }); err != nil {
		return Result{Frames: buf[:0], Reason: ReasonBadFile, Err: err}
	}
	return res
}

func (f *File) lookup(addr uint64, buf []Frame, res *Result) {
	askDWARF := f.lines != nil
	if table := f.golang.table(); table != nil {
		if fn := table.Function(addr); fn != nil {
			res.Frames = appendGo(buf, table, fn, addr)
			return
		}
		askDWARF = askDWARF && !table.Covers(addr)
	}
	t := f.symbols()
	res.Frames = buf
	e := t.Lookup(addr)
	if e == nil {
		res.Reason = ReasonUnmapped
		return
	}
	named := e
	if e.Symbol == "" {
		named = nil
	}
	bounded := false
	if askDWARF && !e.Stub {
		res.Frames, bounded = f.lines.frames(buf, addr, named)
	}
	if len(res.Frames) == 0 && named != nil {
		res.Frames = appendSymbol(buf, e)
	}
	if res.SizeInferred = e.Inferred && !bounded; len(res.Frames) == 0 {
		res.Region = e.Region()
		res.Reason, res.Err = f.whyUnnamed(t)
	}
}

func appendSymbol(frames []Frame, e *symtab.Entry) []Frame {
	frames = append(frames, Frame{})
	to := &frames[len(frames)-1]
	to.Function, to.Symbol, to.Start = e.Function, e.Symbol, e.Start
	return frames
}

func (f *File) whyUnnamed(t *symtab.Table) (Reason, error) {
	switch {
	case t.Damage() != nil:
		return ReasonBadFile, t.Damage()
	case t.Full():
		return ReasonGap, nil
	case f.main.Damage != nil:
		return ReasonBadFile, f.main.Damage
	case f.golang != nil && errors.Is(f.golang.err, pclntab.ErrOld):
		return ReasonStripped, f.golang.err
	case f.golang != nil && f.golang.err != nil:
		return ReasonBadFile, f.golang.err
	}
	return ReasonStripped, f.refused
}

// Bounds returns the extent of the function at an ELF virtual address, as the
// symbols or the pclntab give it. It costs what a Lookup without lines does.
func (f *File) Bounds(addr uint64) (start, end uint64, ok bool) {
	err := f.read(func() {
		if table := f.golang.table(); table != nil {
			if fn := table.Function(addr); fn != nil {
				start, end, ok = fn.Start, fn.Start+uint64(fn.Size), true
				return
			}
		}
		if e := f.symbols().Lookup(addr); e != nil && e.Symbol != "" {
			start, end, ok = e.Start, e.End, true
		}
	})
	return start, end, ok && err == nil
}

// symbols returns the index, which the first caller makes. It reads the mapping.
func (f *File) symbols() *symtab.Table {
	if t := f.index.Load(); t != nil {
		return t
	}
	f.indexing.Lock()
	defer f.indexing.Unlock()
	if f.index.Load() == nil {
		c := symtab.Config{Main: f.main, Warn: f.warn, FunctionEnd: f.functionEnd}
		if f.debug != nil && hasSymtab(f.debug) {
			c.Debug = []*elffile.File{f.debug}
		} else if mini := f.miniDebugInfo(); mini != nil {
			c.Debug = []*elffile.File{mini}
		}
		f.index.Store(symtab.New(c))
	}
	return f.index.Load()
}

// functionEnd returns the end of the FDE that covers addr. An entry of ARM's
// EXIDX is no such bound, since linkers merge those of several functions.
func (f *File) functionEnd(addr uint64) (end uint64, ok bool) {
	_, end, ok = f.callFrames.Bounds(addr)
	return end, ok
}
