package process

import (
	"context"
	"iter"

	"github.com/symreplay/symreplay/internal/jit"
	"github.com/symreplay/symreplay/internal/model"
)

// AddJIT adds a Resolver over process addresses that names generated code, such as one
// from OpenJitdump or the caller's own.
func (p *Process) AddJIT(r model.Resolver) {
	p.mu.Lock()
	defer p.mu.Unlock()
	space := p.at(0)
	space.program.jits.Store(new(space.jits().With(r)))
}

// inheritance returns the program of a child that is forked at t.
func (s addressSpace) inheritance(t model.Time) *program {
	child := new(program)
	child.jits.Store(new(s.jits().Inherited(t)))
	return child
}

func (s addressSpace) lookupJIT(ctx context.Context, q model.Query) (model.Result, error) {
	return s.jits().Lookup(ctx, q)
}

// HasJIT reports whether the latest program has a JIT map.
func (p *Process) HasJIT() bool { return len(p.history.Load().stateAt(0).jits()) > 0 }

// JITCode lists the code of the JIT maps of the latest program, its ancestors'
// included. What two maps both have is listed for the one with times.
func (p *Process) JITCode() iter.Seq[model.JITCode] { return p.history.Load().stateAt(0).jits().Code() }

// SetSurvey takes what a reader found by looking through its whole recording. Call it
// before any Task or Fork that follows a mapping for which jit.ShowsJIT is true.
func (ps *Processes) SetSurvey(survey *jit.Survey) { ps.jits.SetSurvey(survey) }

// TakeUnusedMaps returns the JIT maps that no program needs any more, for the caller to
// close, if jit.Config.KeepUnused is set.
func (ps *Processes) TakeUnusedMaps() []*jit.JIT { return ps.jits.TakeUnused() }
