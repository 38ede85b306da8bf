package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/symreplay/symreplay/symbolize"
)

// filterFlags say which samples are wanted.
type filterFlags struct {
	event, state, thread string
	pid, tid             int
	from, until          moment
}

func (f *filterFlags) declare(fs *flag.FlagSet) {
	fs.StringVar(&f.event, "event", "", "keep only the samples of the event `NAME`")
	fs.StringVar(&f.state, "state", "", "keep only the samples in the state `NAME`, such as js, gc, user or kernel")
	fs.IntVar(&f.pid, "pid", 0, "keep only the samples of process `N`")
	fs.IntVar(&f.tid, "tid", 0, "keep only the samples of thread `N`")
	fs.StringVar(&f.thread, "thread", "", "keep only the samples of the threads called `NAME`")
	fs.Func("from", "keep only the samples at or after `TIME`: nanoseconds on the recording's clock, or such as 1.5s from the first sample", f.from.set)
	fs.Func("until", "keep only the samples before `TIME`, as for --from", f.until.set)
}

// A moment is a time on the recording's clock, or else since its first sample.
type moment struct {
	ns       uint64
	relative bool
}

func (m *moment) set(v string) error {
	if ns, err := strconv.ParseUint(v, 0, 64); err == nil {
		*m = moment{ns: ns}
		return nil
	}
	since, err := time.ParseDuration(v)
	if err != nil || since < 0 {
		return errors.New("want nanoseconds on the recording's clock, or a time from its start with a unit, such as 1.5s or 200ms")
	}
	*m = moment{uint64(since), true}
	return nil
}

// isAfter reports whether the moment is still to come at time t.
func (m moment) isAfter(t, start symbolize.Time) bool {
	if m.relative {
		t -= min(t, start)
	}
	return uint64(t) < m.ns
}

func (f *filterFlags) keeps(s *symbolize.Sample, start symbolize.Time) bool {
	return (f.event == "" || s.Event == f.event) && (f.state == "" || s.State == f.state) && (f.thread == "" || s.Thread == f.thread) &&
		(f.pid == 0 || s.PID == f.pid) && (f.tid == 0 || s.TID == f.tid) &&
		!f.from.isAfter(s.Time, start) && (f.until == moment{} || f.until.isAfter(s.Time, start))
}

// selection is a recording less the samples that are not wanted.
type selection struct {
	wrapped
	filterFlags
	start, end symbolize.Time
	leftOut    int64
	keptAny    bool
}

func (r *selection) Next(ctx context.Context) (*symbolize.Sample, error) {
	for {
		s, err := r.Recording.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil, cmp.Or(r.checkEvent(), err)
		}
		if err != nil {
			return nil, err
		}
		r.start, r.end = cmp.Or(r.start, s.Time), max(r.end, s.Time)
		if r.keeps(s, r.start) {
			r.keptAny = true
			return s, nil
		}
		r.leftOut += s.Count
	}
}

func (r *selection) checkEvent() error {
	var names []string
	for _, e := range r.Recording.Summary().Events {
		names = append(names, strconv.Quote(e.Name))
	}
	if r.event == "" || slices.Contains(names, strconv.Quote(r.event)) {
		return nil
	}
	return fmt.Errorf("the recording has no event %q, only %s", r.event, strings.Join(names, ", "))
}

func (r *selection) Summary() symbolize.Summary {
	sum := r.Recording.Summary()
	if r.leftOut > 0 {
		sum.Notes = append(slices.Clip(sum.Notes), "Left out as asked: "+plural(r.leftOut, "sample")+"."+r.hint())
	}
	return sum
}

// hint helps when nothing was kept.
func (r *selection) hint() string {
	byTime := r.from != moment{} || r.until != moment{}
	switch {
	case r.keptAny:
	case byTime && r.end == 0:
		return " The recording has no times."
	case byTime:
		return fmt.Sprintf(" The samples span %v, from %d to %d.", time.Duration(r.end-r.start).Round(time.Microsecond), r.start, r.end)
	case r.pid != 0 || r.tid != 0 || r.thread != "":
		return ` "symreplay report --by thread" lists the threads.`
	}
	return ""
}
