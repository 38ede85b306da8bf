package symbolize

import (
	"cmp"
	"iter"

	"github.com/symreplay/symreplay/internal/runtimes"
)

// Code lists all the code that the map has had, each piece's places in order of
// time. For snapshots, a lifetime runs from the first that has the code to the
// first that lacks it.
func (j *JIT) Code() iter.Seq[JITCode] {
	return func(yield func(JITCode) bool) {
		if j.dump == nil {
			for line := range j.perfMap.All() {
				if !yield(JITCode{Start: line.Start, Size: line.Size, Born: line.Born, Died: line.Died}.named(line.Value, "")) {
					return
				}
			}
			return
		}
		for places := range j.dump.Histories() {
			var from uint64
			for _, at := range places {
				code := JITCode{Start: at.Start, Size: at.Size, Born: at.Born, Died: at.Died, MovedFrom: from, Origin: OriginJIT}
				if !at.Unknown {
					code = code.named(cmp.Or(at.Value.Name, runtimes.Anonymous), at.Value.Tier)
				}
				if !yield(code) {
					return
				}
				from = at.Start
			}
		}
	}
}

func (c JITCode) named(written, tier string) JITCode {
	name, _ := runtimes.Split(written)
	c.Function, c.Tier, c.Origin = written, cmp.Or(tier, name.Tier), OriginJIT
	if name.Builtin {
		c.Origin = OriginBuiltin
	}
	return c
}

// JITCode lists the code of the JIT maps of the latest program, its ancestors'
// included. What two maps both have is listed for the one with times.
func (p *Process) JITCode() iter.Seq[JITCode] {
	return func(yield func(JITCode) bool) {
		sources := p.at(0).jits()
		for i := range sources {
			j := sources[i].file()
			if j == nil {
				continue
			}
			for code := range j.Code() {
				afterFork := sources[i].until != 0 && code.Born > sources[i].until
				if afterFork || j.dump == nil && knownWithTimes(sources[:i], &sources[i], code.Start, 0) {
					continue
				}
				if !yield(code) {
					return
				}
			}
		}
	}
}
