package naming

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/naming/pclntab"
	"github.com/symreplay/symreplay/internal/object"
)

// goTable is a Go binary's pclntab, found on first use. It is asked before the
// DWARF, which says the same but has to be inflated. A nil goTable has none.
type goTable struct {
	file   *object.Object
	config pclntab.Config

	mu    sync.Mutex
	tried atomic.Bool
	found atomic.Pointer[pclntab.Table]
	err   error // set before tried
}

func (f *File) newGoTable(c Config) *goTable {
	if !pclntab.Present(f.main) {
		return nil
	}
	// With DWARF the frames are those of a debugger, and without, the runtime's.
	return &goTable{file: f.main, config: pclntab.Config{Lines: !c.NoLines, HideWrappers: f.Binary.DWARF() == nil, Warn: f.warn}}
}

// known returns the table if it has been read.
func (g *goTable) known() *pclntab.Table {
	if g == nil {
		return nil
	}
	return g.found.Load()
}

// table returns the table if it is readable. It reads the mapping.
func (g *goTable) table() *pclntab.Table {
	if g == nil || g.tried.Load() {
		return g.known()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.tried.Load() {
		t, err := pclntab.New(g.file, g.config)
		g.err = err
		if err != nil && !errors.Is(err, pclntab.ErrOld) {
			g.config.Warn(err)
		}
		g.found.Store(t)
		g.tried.Store(true)
	}
	return g.found.Load()
}

func appendGo(frames []Frame, fn *pclntab.Function, place pclntab.Place) []Frame {
	if place.Site == nil {
		return append(frames, Frame{Function: fn.Name.Function, Symbol: fn.Name.Symbol, Start: fn.Start})
	}
	for ; place.Site != nil; place = place.Caller {
		frames = append(frames, Frame{})
		to := &frames[len(frames)-1]
		to.Function, to.Symbol, to.File = place.Function, place.Symbol, place.File
		to.Line, to.StartLine = int(place.Line), int(place.StartLine)
		to.Inlined = place.Caller.Site != nil
	}
	frames[len(frames)-1].Start = fn.Start
	return frames
}
