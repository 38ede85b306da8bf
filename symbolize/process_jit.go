package symbolize

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/symreplay/symreplay/internal/runtimes"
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

// file returns the source as a JIT, or nil if it is a Resolver of another kind.
func (j *jitSource) file() *JIT {
	if recorded, ok := j.Resolver.(*recordedJIT); ok {
		return recorded.JIT
	}
	file, _ := j.Resolver.(*JIT)
	return file
}

// isPerfMap reports whether the source is a file that has no times of its own.
func (j *jitSource) isPerfMap() bool {
	file := j.file()
	return file != nil && file.dump == nil
}

// AddJIT adds a Resolver over process addresses that names generated code, such
// as one from OpenJitdump or the caller's own. It serves the program that the
// latest Exec began, for all of that program's life. It stays the caller's to close.
//
// Resolvers are asked in the order given, except that a jitdump or a JVM's log goes
// before perf maps. Those hold the same code without the times, so they answer only
// where it never has code, or after the place where it is cut short.
func (p *Process) AddJIT(r Resolver) {
	p.mu.Lock()
	defer p.mu.Unlock()
	space, added := p.at(0), jitSource{Resolver: r}
	jits := slices.Clone(space.jits())
	timed := added.file() != nil && !added.isPerfMap()
	at := slices.IndexFunc(jits, func(j jitSource) bool { return j.inherited || timed && j.isPerfMap() })
	if at < 0 {
		at = len(jits)
	}
	jits = slices.Insert(jits, at, added)
	space.program.jits.Store(&jits)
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
	best, t := Result{Reason: ReasonNoJITMap}, q.Time
	jits := s.jits()
	for i := range jits {
		source := &jits[i]
		if source.isPerfMap() && errors.Is(best.Err, errNotInJVMLog) {
			best.Err = errNotInJVM
		}
		if source.isPerfMap() && knownWithTimes(jits[:i], source, q.Addr, t) {
			continue
		}
		q.Time = source.when(t)
		res, err := source.Lookup(ctx, q)
		switch file := source.file(); {
		case err != nil:
			return Result{}, err
		case res.Reason == ReasonUnknownMove:
			// Code is known to be here, so an older map's name would be stale.
			return res, nil
		case len(res.Frames) == 0:
			if i == 0 {
				best = res
			}
		case file != nil && file.endsBefore(q.Time):
			best, q.Buf = res, res.Frames[len(res.Frames):] // keep the guess, in case no other source knows
		default:
			res.Origin = cmp.Or(res.Origin, OriginJIT)
			if file != nil && file.jvmLog {
				doubtUnderStub(&res, file, jits[i+1:], q)
			}
			return res, nil
		}
	}
	if len(best.Frames) == 0 && (best.Reason == "" || best.Reason == ReasonUnmapped) {
		best.Reason = ReasonNotInJITMap
	}
	return best, nil
}

// knownWithTimes reports whether a source with times, of the process that wrote a
// perf map, has had code at an address and is whole up to t. It then knows better
// than the map, also where it has nothing at t.
func knownWithTimes(sources []jitSource, perfMap *jitSource, addr uint64, t Time) bool {
	for i := range sources {
		file := sources[i].file()
		sameProcess := sources[i].inherited == perfMap.inherited && sources[i].until == perfMap.until
		if file != nil && file.dump != nil && sameProcess && !file.endsBefore(sources[i].when(t)) && file.dump.Held(addr) {
			return true
		}
	}
	return false
}

// doubtUnderStub marks a name from a JVM's log as ambiguous where the JVM's map has
// a stub. The log does not say when that took the place of the last method there.
func doubtUnderStub(res *Result, log *JIT, others []jitSource, q Query) {
	for i := range others {
		if !others[i].isPerfMap() {
			continue
		}
		stub, ok := others[i].file().perfMap.Lookup(q.Addr, 0)
		if !ok || !runtimes.IsLateHotSpotStub(stub.Name) {
			continue
		}
		then, _ := log.dump.Lookup(q.Addr, q.Time)
		if last, _ := log.dump.Lookup(q.Addr, 0); last.Code == then.Code {
			res.Flags, res.Candidates = res.Flags|FlagAmbiguous, []string{stub.Name}
		}
	}
}
