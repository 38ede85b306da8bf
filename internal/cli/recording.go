package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/perfdata"
	"github.com/symreplay/symreplay/symbolize/pprof"
	"github.com/symreplay/symreplay/symbolize/v8log"
)

// replayFlags say where a recording's files are, and which samples are wanted.
type replayFlags struct {
	sourceFlags
	filter filterFlags
}

func (f *replayFlags) declare(fs *flag.FlagSet) {
	f.sourceFlags.declare(fs)
	f.filter.declare(fs)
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
	if s.stdinCopy != "" {
		rec = copyHider{rec, s}
	}
	if f.selects() {
		rec = &selection{Recording: rec, filterFlags: f.filter}
	}
	return rec, nil
}

// selects reports whether some samples are to be left out.
func (f *replayFlags) selects() bool { return f.filter != filterFlags{} }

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
		return s.takeStdin()
	}
	file, err := os.Open(arg)
	if err != nil {
		return nil, err
	}
	s.onExit(file.Close)
	return file, nil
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
