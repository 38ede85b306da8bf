package naming

import (
	"errors"

	"github.com/symreplay/symreplay/internal/naming/pclntab"
	"github.com/symreplay/symreplay/internal/naming/symtab"
	"github.com/symreplay/symreplay/internal/object"
	"github.com/symreplay/symreplay/internal/object/elffile"
)

// Lookup implements Namer.
func (f *File) Lookup(addr uint64, res *Result) {
	if table, fn := f.decodedGoFunction(addr); fn != nil {
		if place, known := table.KnownPlace(fn, addr); known {
			res.Reset()
			res.Frames = appendGo(res.Frames, fn, place)
			return
		}
	}
	if err := f.Read(func() { f.lookup(addr, res) }); err != nil {
		res.Fail(err)
	}
}

// decodedGoFunction returns the Go function at addr, if that takes no Read. The guard would
// be a third of the cost of a new address in a function that is known.
func (f *File) decodedGoFunction(addr uint64) (*pclntab.Table, *pclntab.Function) {
	table := f.golang.known()
	if table == nil || f.gate.Closed() || f.changed.Load() != nil {
		return nil, nil
	}
	return table, table.KnownFunction(addr)
}

func (f *File) lookup(addr uint64, res *Result) {
	res.Reset()
	buf := res.Frames
	askDWARF := f.lines != nil
	if table := f.golang.table(); table != nil {
		if fn := table.Function(addr); fn != nil {
			res.Frames = appendGo(buf, fn, table.At(fn, addr))
			return
		}
		askDWARF = askDWARF && !table.Covers(addr)
	}
	t := f.symbols()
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
	folded := f.foldOf(t, e, addr)
	if askDWARF && !e.Stub && (folded == nil || !folded.noLines) {
		res.Frames, bounded = f.lines.frames(buf, addr, named)
	}
	if len(res.Frames) == 0 && named != nil {
		res.Frames = appendSymbol(buf, e)
	}
	if folded != nil {
		outer := &res.Frames[len(res.Frames)-1]
		outer.Symbol, outer.Function, res.Candidates = folded.symbol, folded.function, folded.candidates
	}
	res.SizeInferred = e.Inferred && !bounded
	if len(res.Frames) == 0 {
		res.Region = e.Region()
		res.Reason, res.Err = f.whyUnnamed(t)
	}
}

// Known reports whether a Lookup of addr would decode nothing, and so wait for
// nothing. It takes no lock and reads no file.
func (f *File) Known(addr uint64) bool {
	if f.golang != nil && !f.golang.tried.Load() {
		return false
	}
	askDWARF := f.lines != nil
	if table := f.golang.known(); table != nil {
		if table.Known(addr) {
			return true
		}
		askDWARF = askDWARF && !table.Covers(addr)
	}
	t := f.index.Load()
	if t == nil {
		return false
	}
	e := t.Known(addr)
	if e == nil {
		return false
	}
	if f.mayBeFolded(e) {
		verdict, judged := f.folds.Load(e)
		if !judged {
			return false
		}
		askDWARF = askDWARF && !verdict.(*fold).noLines
	}
	return !askDWARF || e.Stub || f.lines.known(addr, e)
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

// Bounds returns the extent of the function at a virtual address, as the
// symbols or the pclntab give it. It costs what a Lookup without lines does.
func (f *File) Bounds(addr uint64) (start, end uint64, ok bool) {
	if _, fn := f.decodedGoFunction(addr); fn != nil {
		return fn.Start, fn.Start + uint64(fn.Size), true
	}
	err := f.Read(func() {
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

// FunctionStart returns the start of the function at a virtual address, if a Lookup there gives
// the same outermost function, with the same doubts. It reads no DWARF.
func (f *File) FunctionStart(addr uint64) (start uint64, ok bool) {
	if table, fn := f.decodedGoFunction(addr); fn != nil {
		return fn.Start, table.IsUniform(fn)
	}
	err := f.Read(func() {
		if table := f.golang.table(); table != nil && table.Covers(addr) {
			if fn := table.Function(addr); fn != nil {
				start, ok = fn.Start, table.IsUniform(fn)
			}
			return
		}
		t := f.symbols()
		if e := t.Lookup(addr); e != nil && e.Symbol != "" && !e.Inferred {
			start, ok = e.Start, t.Lookup(e.Start) == e // symbols may nest
		}
	})
	return start, ok && err == nil
}

// symbols returns the index, which the first caller makes. It reads the mapping.
func (f *File) symbols() *symtab.Table {
	if t := f.index.Load(); t != nil {
		return t
	}
	f.indexing.Lock()
	defer f.indexing.Unlock()
	switch {
	case f.index.Load() != nil:
	case f.main.MachO != nil:
		f.index.Store(f.machOSymbols())
	default:
		c := symtab.Config{Main: f.main.ELF, Style: f.config.style(), Warn: f.warn, FunctionEnd: f.functionEnd}
		if more := f.moreSymbols(); more != nil {
			c.Debug, c.DebugShift = []*elffile.File{more.ELF}, f.Binary.ShiftOf(more)
		}
		f.index.Store(symtab.New(c))
	}
	return f.index.Load()
}

// moreSymbols returns the file that has the symbols that the binary lacks, or nil.
func (f *File) moreSymbols() *object.Object {
	if debug := f.Binary.Debug; debug != nil && debug.HasSymbols {
		return debug
	}
	if f.main.HasSymbols {
		return nil
	}
	mini, err := f.Binary.MiniDebugInfo()
	if err != nil {
		f.refused = err
		f.warn(err)
	}
	return mini
}

// functionEnd returns the end of the FDE that covers addr. An entry of ARM's
// EXIDX is no such bound, since linkers merge those of several functions.
func (f *File) functionEnd(addr uint64) (end uint64, ok bool) {
	_, end, ok = f.callFrames.Bounds(addr)
	return end, ok
}
