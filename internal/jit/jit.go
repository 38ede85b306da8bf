package jit

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/jitmap"
	"github.com/symreplay/symreplay/internal/model"
)

// JIT is a Resolver over one process's perf map, snapshots of it, jitdump or compilation log.
type JIT struct {
	module     string
	pid        int
	perfMap    *jitmap.Map  // either this
	dump       *jitmap.Dump // or this
	compileLog bool         // dump is a compilation log
	warn       func(error)
	reopen     func() (*os.File, error) // nil unless a recording gave its path
	growth     []jitmap.Growth          // the sizes by which a perf map's lines got their times

	names     parsedNames
	originals originals
	// kept holds the answers of a map that has no times and no more to come: for queries
	// without a time, and for those with one. It is nil for any other file.
	kept *[2]answers.Table
	// keptInTime holds the sure answers of a jitdump that has no more to come, each for as
	// long as its code lay there. It is nil for any other file.
	keptInTime *answers.Table

	follower *jitmap.Follower // nil unless the file is followed
	finished atomic.Bool      // its writer is gone, so the path is left alone
	lastErr  atomic.Pointer[string]
	mismatch atomic.Bool
	offset   atomic.Pointer[clockOffset] // nil unless the dump's clock is shifted
	tables   sync.Map                    // *jitmap.Code to *codeTable
	// frozen holds what forked children need of the moments that were forgotten.
	frozen sync.Map // moment to []segment
	// forgotten is the latest time that Forget was given.
	forgotten atomic.Uint64
}

// A moment is what is known of when an address was sampled: at some time in [from, to].
// They are equal for an exact time, and zero for the latest state.
type moment struct{ from, to model.Time }

// anyMoment is that of a sample without a time.
var anyMoment = moment{0, model.UnknownTime}

func momentOf(t model.Time) moment {
	if t == model.UnknownTime {
		return anyMoment
	}
	return moment{t, t}
}

func (m moment) exact() bool { return m.from == m.to }

// A finding is what a map has at an address, with the doubts about it. Naming and
// unwinding both start from one.
type finding struct {
	jitmap.Match
	found bool
	// forgotten says that Forget has been given a later time.
	forgotten bool
	flags     model.Flags // beyond those that Match stands for
}

func (f *finding) allFlags() model.Flags {
	flags := f.flags
	if f.Ambiguous {
		flags |= model.FlagAmbiguous
	}
	if f.Inferred || f.Incomplete {
		flags |= model.FlagNameInferred
	}
	return flags
}

// Lookup names a process address as of q.Time.
func (j *JIT) Lookup(ctx context.Context, q model.Query) (res model.Result, err error) {
	if err := ctx.Err(); err != nil {
		return res, err
	}
	addr := model.Inside(&q)
	if j.kept != nil && q.Time != model.UnknownTime {
		if kept := &j.kept[min(q.Time, 1)]; !kept.Get(addr, q.Buf, &res) {
			j.lookup(&res, addr, &q)
			kept.Put(addr, &res)
		}
	} else if !j.lookupSure(&res, addr, &q) {
		j.lookup(&res, addr, &q)
	}
	return res, nil
}

// lookupSure is lookup for an answer that keptInTime has or can take. For any other it
// reports false, and leaves res as it is.
func (j *JIT) lookupSure(res *model.Result, addr uint64, q *model.Query) bool {
	if j.keptInTime == nil || j.offset.Load() != nil {
		return false
	}
	if ok, settled := j.keptInTime.GetAt(addr, q.Time, q.Buf, res); settled {
		return ok
	}
	from, until := j.dump.SureDuring(addr, q.Time)
	span := answers.Span{From: from, Until: until}
	if !span.Contains(q.Time) {
		return false
	}
	j.lookup(res, addr, q)
	j.keptInTime.PutDuring(addr, res, span)
	return true
}

func (j *JIT) lookup(res *model.Result, addr uint64, q *model.Query) {
	var f finding
	j.find(&f, addr, momentOf(q.Time))
	j.describe(res, &f, addr, q.Buf)
}

// find sets f, which must be zero.
func (j *JIT) find(f *finding, addr uint64, when moment) {
	if j.follower != nil && (when.to == 0 || when.to > j.follower.Polled()) {
		if err := j.Refresh(); err != nil {
			j.warnOnce(err)
		}
	}
	f.forgotten = when.to != 0 && uint64(when.from) < j.forgotten.Load()
	if f.forgotten && j.findFrozen(f, addr, when) {
		return
	}
	switch offset := j.offset.Load(); {
	case j.dump == nil && when.exact():
		f.Match, f.found = j.perfMap.Lookup(addr, when.to)
	case j.dump == nil:
		f.Match, f.found = j.perfMap.LookupBetween(addr, when.from, when.to)
	case offset != nil:
		f.Match, f.found = offset.lookup(j.dump, addr, when)
	case when.exact():
		f.Match, f.found = j.dump.Lookup(addr, when.to)
	default:
		f.Match, f.found = j.dump.LookupBetween(addr, when.from, when.to)
	}
	// The flag tells that the file's times would have settled it.
	if f.Ambiguous && j.dump != nil && (when == anyMoment || j.mismatch.Load()) {
		f.flags |= model.FlagClockMismatch
	}
}

func (j *JIT) warnOnce(err error) {
	text := err.Error()
	if last := j.lastErr.Swap(&text); last == nil || *last != text {
		j.warn(err)
	}
}

// Refresh reads what is new in a file that is followed, and otherwise does nothing.
func (j *JIT) Refresh() error {
	if j.follower == nil || j.finished.Load() {
		return nil
	}
	if _, err := j.follower.Poll(); !errors.Is(err, fs.ErrClosed) {
		return err
	}
	return nil
}

// PID returns the process that the map is for, as that process knew itself, from the
// header of a jitdump or log, or else the file's name.
func (j *JIT) PID() int {
	if j.dump != nil && j.dump.Header().PID != 0 {
		return j.dump.Header().PID
	}
	return j.pid
}

// ClockMismatch reports whether this is a jitdump whose times could not be matched to the
// clock given by WithClock, so that it was read without them.
func (j *JIT) ClockMismatch() bool { return j.mismatch.Load() }

// Skipped returns the number of lines or records that were damaged or not understood.
func (j *JIT) Skipped() int64 {
	if j.dump != nil {
		return j.dump.Skipped()
	}
	return j.perfMap.Skipped()
}

// size returns the number of lines or records that the map holds in memory.
func (j *JIT) size() int {
	if j.dump != nil {
		return j.dump.Len()
	}
	return j.perfMap.Len()
}

// Close closes the file.
func (j *JIT) Close() error {
	var err error
	if j.follower != nil {
		err = j.follower.Close()
	}
	if j.dump != nil {
		err = errors.Join(err, j.dump.Close())
	}
	return err
}
