package cli

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/recording"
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
	rec, err := recording.NewReader(name, r, opts...)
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
