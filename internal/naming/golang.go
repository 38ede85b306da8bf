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

func appendGo(frames []Frame, t *pclntab.Table, fn *pclntab.Function, addr uint64) []Frame {
	site, line := t.At(fn, addr)
	if site == nil {
		return append(frames, Frame{Function: fn.Name.Function, Symbol: fn.Name.Symbol, Start: fn.Start})
	}
	return appendSites(frames, site, line, fn.Start)
}

func appendSites(frames []Frame, site *pclntab.Site, line int32, start uint64) []Frame {
	for ; site != nil; site, line = site.Caller, site.CallLine {
		frames = append(frames, Frame{})
		to := &frames[len(frames)-1]
		to.Function, to.Symbol, to.File, to.Line = site.Function, site.Symbol, site.File, int(line)
		to.StartLine = int(site.StartLine)
		to.Inlined = site.Caller != nil
		if !to.Inlined {
			to.Start = start
		}
	}
	return frames
}
