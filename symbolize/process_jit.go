package symbolize

import (
	"context"
	"slices"
)

// jitSource is one of a process's JIT maps.
type jitSource struct {
	Resolver
	// inherited marks an ancestor's map. What that recorded after until, the
	// time of the fork, did not happen in this process.
	inherited bool
	until     Time
}

// when returns the time at which to ask the map about the moment t.
func (j *jitSource) when(t Time) Time {
	if j.until != 0 && (t == 0 || t > j.until) {
		return j.until
	}
	return t
}

// AddJIT adds a Resolver over process addresses that names generated code, such
// as one from OpenJitdump or the caller's own. It serves the program that the
// latest Exec began, for all of that program's life. Resolvers are asked in the
// order given, except that a jitdump displaces perf maps: those hold the same
// code without the times. It stays the caller's to close.
func (p *Process) AddJIT(r Resolver) {
	p.mu.Lock()
	defer p.mu.Unlock()
	space := p.at(0)
	jits := slices.Clone(space.jits())
	own := slices.IndexFunc(jits, func(j jitSource) bool { return j.inherited })
	if own < 0 {
		own = len(jits)
	}
	jits = slices.Insert(jits, own, jitSource{Resolver: r})
	if slices.ContainsFunc(jits, func(j jitSource) bool { return j.isOwn(true) }) {
		jits = slices.DeleteFunc(jits, func(j jitSource) bool { return j.isOwn(false) })
	}
	space.program.jits.Store(&jits)
}

// isOwn reports whether j is this process's own jitdump, or else perf map.
func (j *jitSource) isOwn(jitdump bool) bool {
	file, ok := j.Resolver.(interface{ isJitdump() bool })
	return ok && !j.inherited && file.isJitdump() == jitdump
}

// inheritance returns the program of a child that is forked at t.
func (s addressSpace) inheritance(t Time) *program {
	jits := slices.Clone(s.jits())
	for i := range jits {
		jits[i].inherited, jits[i].until = true, jits[i].when(t)
	}
	child := new(program)
	child.jits.Store(&jits)
	return child
}

func (s addressSpace) lookupJIT(ctx context.Context, q Query) (Result, error) {
	miss, t := Result{Reason: ReasonNoJITMap}, q.Time
	jits := s.jits()
	for i := range jits {
		q.Time = jits[i].when(t)
		res, err := jits[i].Lookup(ctx, q)
		if err != nil {
			return Result{}, err
		}
		if len(res.Frames) > 0 {
			if res.Origin == 0 {
				res.Origin = OriginJIT
			}
			return res, nil
		}
		if res.Reason == "" || res.Reason == ReasonUnmapped {
			res.Reason = ReasonNotInJITMap
		}
		if res.Reason == ReasonUnknownMove {
			// Code is known to be here, so an older map's name would be stale.
			return res, nil
		}
		if i == 0 {
			miss = res
		}
	}
	return miss, nil
}
