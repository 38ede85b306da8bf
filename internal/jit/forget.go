package jit

import (
	"slices"
	"sort"
	"time"

	"github.com/symreplay/symreplay/internal/model"
)

// forgetStep is how much history a Finder drops at once.
const forgetStep = model.Time(time.Second)

// Forget drops what no lookup at or after the given time needs.
func (j *JIT) Forget(before model.Time) {
	j.forgotten.Store(max(j.forgotten.Load(), uint64(before)))
	if j.kept != nil {
		j.kept[1].Close()
	}
	if j.keptInTime != nil {
		j.keptInTime.Close()
	}
	if offset := j.offset.Load(); offset != nil {
		before = shifted(before, offset.ahead-offset.slack)
	}
	size := j.size()
	if j.dump == nil {
		j.perfMap.Forget(before)
	} else {
		j.dump.Forget(before)
	}
	if j.size() < size {
		j.names.clear()
		j.dropStaleTables()
	}
}

// Forget keeps each followed map about as large as its live code, by dropping what only
// earlier moments need. It is cheap enough to call after every event.
func (f *Finder) Forget(before model.Time) {
	if before < f.forgotten+forgetStep || !f.follows {
		return
	}
	f.forgotten = before
	for m := range f.opened {
		if m.follower != nil {
			m.forget(before)
		}
	}
}

// A fork is a moment at which children took over a map's code.
type fork struct {
	children int
	size     int // of the map then
	frozen   bool
}

// forget keeps what the children need. That costs nothing until the parent has made much
// new code. Then each fork gets a copy of its moment, and the history can go.
func (m *sharedMap) forget(before model.Time) {
	const worthFreezing = 1024
	for when, fork := range m.forks {
		switch {
		case fork.frozen || when.from >= before:
		case m.size()-fork.size < max(fork.size, worthFreezing)*len(m.forks):
			before = min(before, when.from)
		default:
			m.frozen.Store(when, m.segmentsAt(when))
			fork.frozen = true
		}
	}
	m.Forget(before)
}

func (m *sharedMap) addChild(when moment) {
	if m.forks[when] == nil {
		if m.forks == nil {
			m.forks = map[moment]*fork{}
		}
		m.forks[when] = &fork{size: m.size()}
	}
	m.forks[when].children++
}

func (m *sharedMap) removeChild(when moment) {
	fork := m.forks[when]
	fork.children--
	if fork.children == 0 {
		delete(m.forks, when)
		m.frozen.Delete(when)
	}
}

// A segment is a range of addresses that all have one finding.
type segment struct {
	start, end uint64
	finding
}

// segmentsAt returns all that the map has at a moment, in order of address.
func (j *JIT) segmentsAt(when moment) (segments []segment) {
	var bounds []uint64
	for code := range j.Code() {
		bounds = append(bounds, code.Start, code.Start+code.Size)
	}
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)
	for i := 0; i+1 < len(bounds); i++ {
		s := segment{start: bounds[i], end: bounds[i+1]}
		j.find(&s.finding, s.start, when)
		if s.found {
			segments = append(segments, s)
		}
	}
	return slices.Clip(segments)
}

// findFrozen is find for a fork's moment. It reports false for any other.
func (j *JIT) findFrozen(f *finding, addr uint64, when moment) bool {
	kept, ok := j.frozen.Load(when)
	if !ok {
		return false
	}
	segments := kept.([]segment)
	i := sort.Search(len(segments), func(i int) bool { return segments[i].end > addr })
	if i < len(segments) && segments[i].start <= addr {
		*f = segments[i].finding
	}
	return true
}
