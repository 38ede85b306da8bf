package perfdata

import (
	"math"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/symbolize"
)

// apply replays a record other than a sample.
func (r *Reader) apply(rec *perffile.Record) error {
	if rec.Mode == perffile.ModeGuestKernel || rec.Mode == perffile.ModeGuestUser {
		return nil
	}
	t := symbolize.Time(rec.Time)
	switch rec.Type {
	case perffile.TypeMmap, perffile.TypeMmap2:
		r.applyMmap(t, rec)
	case perffile.TypeComm:
		th := r.tasks.thread(rec.PID, rec.TID)
		if th.name = rec.Task.Name; rec.Task.Exec {
			r.tasks.exec(t, th)
		}
	case perffile.TypeFork:
		return r.applyFork(t, rec)
	case perffile.TypeExit:
		r.tasks.exit(t, rec.TID)
	case perffile.TypeKsymbol:
		r.kernel.addGenerated(t, rec.Ksymbol)
	}
	return nil
}

func (r *Reader) applyFork(t symbolize.Time, rec *perffile.Record) error {
	if rec.Task.MadeUp { // a task that was already running has its own mappings listed
		return nil
	}
	parent := r.tasks.thread(rec.Task.ParentPID, rec.Task.ParentTID)
	if rec.PID != rec.Task.ParentPID { // the child runs the parent's generated code
		if err := r.jits.ensure(parent.process); err != nil {
			return err
		}
	}
	r.tasks.fork(t, parent, rec.PID, rec.TID)
	return nil
}

func (r *Reader) applyMmap(t symbolize.Time, rec *perffile.Record) {
	m := symbolize.Mapping{
		Start:  rec.Mmap.Start,
		End:    rec.Mmap.Start + min(rec.Mmap.Size, math.MaxUint64-rec.Mmap.Start),
		Offset: rec.Mmap.Offset,
		File:   symbolize.FileID{Path: rec.Mmap.Path, BuildID: rec.Mmap.BuildID},
	}
	if m.File.BuildID == "" {
		m.File.BuildID = r.records.BuildIDs[m.File.Path]
	}
	if rec.Mode == perffile.ModeKernel {
		r.kernel.addMapping(m)
		return
	}
	// Data mappings are recorded only with -d. Code that one of them replaces
	// cannot be sampled any more, so they change nothing.
	if !rec.Mmap.Executable {
		return
	}
	p := r.tasks.thread(rec.PID, rec.TID).process
	if p.jit.note(m.File.Path) {
		return
	}
	r.identity.describe(rec, &m)
	p.add(t, m)
}
