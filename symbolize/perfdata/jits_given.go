package perfdata

import (
	"context"
	"fmt"
	"io"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/symbolize"
)

// givenMap is a map that the options name.
type givenMap struct {
	sharedMap
	// owned says that the recording has the process that the map names. One that
	// is not owned was renamed, or written under a container's own process IDs.
	owned bool
	used  bool
}

// openGiven opens the maps that the options name. recording is r's input once
// more, for a look ahead at its clock and its processes.
func (f *jitFinder) openGiven(recording io.ReaderAt) error {
	ctx := context.Background()
	f.records.Prefetch(ctx)
	jits, err := symbolize.OpenJITs(f.options()...)
	if err != nil {
		return err
	}
	unowned := map[int][]*givenMap{}
	for _, jit := range jits {
		m := &givenMap{sharedMap: sharedMap{JIT: jit, users: 1}}
		if f.given = append(f.given, m); jit.PID() != 0 {
			unowned[jit.PID()] = append(unowned[jit.PID()], m)
		}
	}
	ahead, err := perffile.Open(f.in.Name, recording, f.size, func(error) {})
	if err != nil {
		return err
	}
	defer ahead.Close()
	for len(unowned) > 0 {
		rec, err := ahead.Next(ctx)
		if err != nil { // the replay will come to the same end, and report it
			break
		}
		pid := int(rec.PID)
		if rec.Type == perffile.TypeMmap || rec.Type == perffile.TypeMmap2 {
			if inner, ok := jitdumpPID(rec.Mmap.Path); ok && unowned[inner] != nil {
				pid = inner
			}
		}
		for _, m := range unowned[pid] {
			m.owned = true
		}
		delete(unowned, pid)
	}
	return nil
}

// assignGiven gives p the maps that name it or, if it generates code and has no
// other, those that name no process of the recording.
func (f *jitFinder) assignGiven(p *process) {
	inner, announced := jitdumpPID(p.jit.dump)
	for _, m := range f.given {
		if m.owned && (m.PID() == int(p.pid) || announced && m.PID() == inner) {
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
			f.notes.add("The JIT map of process %d, which is not in the recording, was used for process %d. That is right if it ran in a container.", m.PID(), p.pid)
		} else if m.used {
			f.notes.add("A JIT map that names no process was used for several. To tie it to one, name it perf-PID.map.")
		}
		m.used = true
		p.jit.use(p.space, &m.sharedMap)
	}
}

// unused returns a note for each given map that no process took.
func (f *jitFinder) unused() (notes []string) {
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

func (f *jitFinder) close() {
	for _, m := range f.given {
		m.release()
	}
}
