package perfdata

import (
	"context"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/internal/settings"
	"github.com/symreplay/symreplay/symbolize"
)

// facts tells a symbolize.Processes what it needs to choose among JIT maps.
type facts struct {
	r    *Reader
	file io.ReaderAt // the records once more, or nil if they are streamed
}

func withFacts(r *Reader, file io.ReaderAt) symbolize.Option {
	return func(s *settings.Settings) { s.Clock = facts{r, file} }
}

// Clock describes the clock of the samples' times.
func (f facts) Clock() (clock symbolize.Clock) {
	records := f.r.records
	if f.r.read == 0 {
		records.Prefetch(context.Background())
	}
	if events := records.Events; len(events) > 0 && events[0].HasTime() {
		clock.Monotonic = events[0].Clock == perffile.ClockMonotonic
		if c := records.Counter; c != nil && events[0].Clock == perffile.ClockPerf {
			clock.TimeZero, clock.TimeMult, clock.TimeShift = c.Zero, uint32(c.Mult), uint16(c.Shift)
			clock.TimeCycles, clock.TimeMask = c.Cycles, c.Mask
		}
	}
	return clock
}

// Wall returns the time of day at t, which perf notes only when it is given -k.
func (f facts) Wall(t symbolize.Time) time.Time {
	info := &f.r.records.Info
	if info.Wall.IsZero() {
		return time.Time{}
	}
	return info.Wall.Add(time.Duration(uint64(t) - info.WallAt))
}

// AwaitEnd returns when the recording is complete.
func (f facts) AwaitEnd() error {
	if err := f.r.pipe.awaitEnd(); err != nil {
		return fmt.Errorf("%s: %w", f.r.in.Name, err)
	}
	return nil
}

// Ahead yields the process of each record, with the path if it is a mapping. It
// reports no error, since the replay will come to the same one.
func (f facts) Ahead() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		if f.file == nil {
			return
		}
		ahead, err := perffile.Open(f.r.in.Name, f.file, f.r.size, func(error) {})
		if err != nil {
			return
		}
		defer ahead.Close()
		for {
			rec, err := ahead.Next(context.Background())
			if err != nil {
				return
			}
			path := ""
			if rec.Type == perffile.TypeMmap || rec.Type == perffile.TypeMmap2 {
				path = rec.Mmap.Path
			}
			if !yield(int(rec.PID), path) {
				return
			}
		}
	}
}
