package symbolize

import (
	"fmt"
	"slices"
)

// givenMap is a map that the options name.
type givenMap struct {
	sharedMap
	// owned says that the recording has the process that the map names. One that
	// is not owned was renamed, or written under a container's own process IDs.
	owned bool
	used  bool
}

// openGiven opens the maps that the options name, and looks ahead for their processes.
func (f *jitFinder) openGiven() error {
	jits, err := OpenJITs(f.options()...)
	if err != nil {
		return err
	}
	unowned := map[int][]*givenMap{}
	for _, jit := range jits {
		m := &givenMap{sharedMap: sharedMap{JIT: jit, users: 1}}
		f.given, f.opened[&m.sharedMap] = append(f.given, m), struct{}{}
		if jit.PID() != 0 {
			m.owned = f.recording == nil // with nothing to look ahead in, its name is believed
			unowned[jit.PID()] = append(unowned[jit.PID()], m)
		}
	}
	if f.recording == nil {
		return nil
	}
	for pid, file := range f.recording.Ahead() {
		if inner, ok := jitdumpPID(file); ok && unowned[inner] != nil {
			pid = inner
		}
		for _, m := range unowned[pid] {
			m.owned = true
		}
		delete(unowned, pid)
		if len(unowned) == 0 {
			break
		}
	}
	return nil
}

// assignGiven gives p the maps that name it or, if it generates code and has no
// other, those that name no process of the recording.
func (f *jitFinder) assignGiven(p *execImage) {
	inner, announced := jitdumpPID(p.jit.dump)
	for _, m := range f.given {
		if m.owned && (m.PID() == p.pid || announced && m.PID() == inner) {
			m.used = true
			p.jit.use(p.space, &m.sharedMap)
		}
	}
	if len(p.jit.maps) > 0 || !p.jit.generatesCode {
		return
	}
	for _, m := range f.given {
		if m.owned {
			continue
		}
		if m.PID() != 0 {
			f.notes.Add("The JIT map of process %d, which is not in the recording, was used for process %d. That is right if it ran in a container.", m.PID(), p.pid)
		} else if m.used {
			f.notes.Add("A JIT map that names no process was used for several. To tie it to one, name it perf-PID.map.")
		}
		m.used = true
		p.jit.use(p.space, &m.sharedMap)
	}
}

// allNotes adds a note for each given map that no process took.
func (f *jitFinder) allNotes() []string {
	notes := slices.Clone(f.notes)
	for _, m := range f.given {
		if m.used {
			continue
		}
		which := "A JIT map"
		if m.PID() != 0 {
			which = fmt.Sprintf("The JIT map of process %d", m.PID())
		}
		notes = append(notes, which+" was not used: no sampled process fits it.")
	}
	return notes
}
