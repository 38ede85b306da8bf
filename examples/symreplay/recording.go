package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/perfdata"
	"github.com/symreplay/symreplay/symbolize/pprof"
	"github.com/symreplay/symreplay/symbolize/v8log"
)

// replayFlags say where a recording's files are, and which samples are wanted.
type replayFlags struct {
	sourceFlags
	event string
	pid   int
}

func (f *replayFlags) declare(fs *flag.FlagSet) {
	f.sourceFlags.declare(fs)
	fs.StringVar(&f.event, "event", "", "keep only the samples of the event `NAME`")
	fs.IntVar(&f.pid, "pid", 0, "keep only the samples of process `N`")
}

// open opens a recording of any format. It is closed when the verb returns.
func (f *replayFlags) open(s *shell, arg string) (symbolize.Recording, error) {
	opts, err := f.options(s)
	if err != nil {
		return nil, err
	}
	r, err := s.reader(arg)
	if err != nil {
		return nil, err
	}
	return f.read(s, inputName(arg), r, opts)
}

// read is open for an input that is open already.
func (f *replayFlags) read(s *shell, name string, r io.Reader, opts []symbolize.Option) (symbolize.Recording, error) {
	rec, err := newRecording(name, r, opts)
	if err != nil {
		return nil, err
	}
	s.onExit(rec.Close)
	if f.selects() {
		rec = &selection{Recording: rec, event: f.event, pid: f.pid}
	}
	return rec, nil
}

// selects reports whether some samples are to be left out.
func (f *replayFlags) selects() bool { return f.event != "" || f.pid != 0 }

func newRecording(name string, r io.Reader, opts []symbolize.Option) (symbolize.Recording, error) {
	format, r, err := symbolize.DetectFormat(name, r)
	if err != nil {
		return nil, err
	}
	switch format {
	case symbolize.FormatPerfData:
		return perfdata.NewReader(name, r, opts...)
	case symbolize.FormatV8Log:
		return v8log.NewReader(name, r, opts...)
	case symbolize.FormatPprof:
		return pprof.NewReader(name, r, opts...)
	}
	return nil, fmt.Errorf("%s: there is no reader for the format %s", name, format)
}

// reader opens an input argument. It is closed when the verb returns.
func (s *shell) reader(arg string) (io.Reader, error) {
	if arg == "-" {
		return s.stdin, nil
	}
	file, err := os.Open(arg)
	if err != nil {
		return nil, err
	}
	s.onExit(file.Close)
	return file, nil
}

func inputName(arg string) string {
	if arg == "-" {
		return "standard input"
	}
	return arg
}

// eachSample calls do for every sample that is left.
func eachSample(ctx context.Context, rec symbolize.Recording, do func(*symbolize.Sample) error) error {
	for {
		sample, err := rec.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = do(sample)
		}
		if err != nil {
			return err
		}
	}
}

// selection is a recording less the samples of other events or processes.
type selection struct {
	symbolize.Recording
	event   string
	pid     int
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
		if err != nil || (r.event == "" || s.Event == r.event) && (r.pid == 0 || s.PID == r.pid) {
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
		sum.Notes = append(slices.Clip(sum.Notes), "Left out by --event or --pid: "+plural(r.leftOut, "sample")+".")
	}
	return sum
}
