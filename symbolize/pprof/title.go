package pprof

import (
	"math"
	"regexp"
	"slices"
	"sync"

	"github.com/google/pprof/profile"

	"github.com/symreplay/symreplay/internal/text"
)

var notProgram = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^$|^\[|^//anon|^/memfd:|^/dev/|\.so($|[. ])|\.(map|dump|dll|dylib|node|ko)($|[. ])|(^|/)vmlinu[xz][^/]*$`)
})

// programFirst orders the mappings for pprof, which titles a profile by the first. That
// should be the program with the most samples, and not a shell or a wrapper that ran before it.
func (p *Profile) programFirst() []*profile.Mapping {
	pid, thread := p.busiestProcess()
	isProgram := make([]bool, len(p.mappings))
	for i, m := range p.mappings {
		isProgram[i] = m.Limit != math.MaxUint64 && m.Start < 1<<63 && !notProgram().MatchString(m.File)
	}
	// Many processes may run one program, each with a mapping of its own.
	samples, best := map[string]int64{}, -1
	var ofBusiest int64
	for _, s := range p.stacks.list {
		found := false
		for location := range s.locations {
			if m := int(p.locations.list[location].mapping); m >= 0 && isProgram[m] {
				found = true
				samples[p.mappings[m].File] += s.count
				if best < 0 || samples[p.mappings[m].File] > samples[p.mappings[best].File] {
					best = m
				}
				break
			}
		}
		if l := p.labelsOf(&s); l.pid == pid && found {
			ofBusiest = math.MinInt64 // its program is among the mappings
		} else if l.pid == pid {
			ofBusiest += s.count
		}
	}
	mappings := slices.Clone(p.mappings)
	if pid != 0 && thread != "" && ofBusiest > 0 && (best < 0 || ofBusiest > samples[mappings[best].File]) {
		// A launcher such as java's is in no stack, so only the process's name is left.
		launcher := &profile.Mapping{ID: uint64(len(mappings) + 1), File: text.Printable(thread), HasFunctions: true}
		return slices.Insert(mappings, 0, launcher)
	}
	if best > 0 {
		mappings[0], mappings[best] = mappings[best], mappings[0]
	}
	return mappings
}

// busiestProcess returns the process with the most samples, and the last name of its
// main thread, or else the name of its first.
func (p *Profile) busiestProcess() (pid int, name string) {
	samples := map[int]int64{}
	for _, s := range p.stacks.list {
		own := p.labelsOf(&s).pid
		samples[own] += s.count
		if samples[own] > samples[pid] {
			pid = own
		}
	}
	for _, l := range p.labels.list {
		if l.pid == pid && (name == "" || l.tid == pid) {
			name = l.thread
		}
	}
	return pid, name
}
