package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/symreplay/symreplay/symbolize"
)

// filterFlags say which samples are wanted.
type filterFlags struct {
	event, state string
	pid          int
	from, until  uint64
}

func (f *filterFlags) declare(fs *flag.FlagSet) {
	fs.StringVar(&f.event, "event", "", "keep only the samples of the event `NAME`")
	fs.StringVar(&f.state, "state", "", "keep only the samples in the state `NAME`, such as js, gc, user or kernel")
	fs.IntVar(&f.pid, "pid", 0, "keep only the samples of process `N`")
	fs.Uint64Var(&f.from, "from", 0, "keep only the samples at or after `TIME`, in nanoseconds")
	fs.Uint64Var(&f.until, "until", 0, "keep only the samples before `TIME`, in nanoseconds")
}

func (f *filterFlags) keeps(s *symbolize.Sample) bool {
	return (f.event == "" || s.Event == f.event) && (f.state == "" || s.State == f.state) && (f.pid == 0 || s.PID == f.pid) &&
		uint64(s.Time) >= f.from && (f.until == 0 || uint64(s.Time) < f.until)
}

// selection is a recording less the samples that are not wanted.
type selection struct {
	symbolize.Recording
	filterFlags
	leftOut int64
}

func (r *selection) Next(ctx context.Context) (*symbolize.Sample, error) {
	for {
		s, err := r.Recording.Next(ctx)
		if errors.Is(err, io.EOF) {
			if unknown := r.checkEvent(); unknown != nil {
				return nil, unknown
			}
		}
		if err != nil || r.keeps(s) {
			return s, err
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
		sum.Notes = append(slices.Clip(sum.Notes), "Left out as asked: "+plural(r.leftOut, "sample")+".")
	}
	return sum
}
