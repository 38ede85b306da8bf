package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/symreplay/symreplay/internal/options"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/recording"
)

// replayFlags say where a recording's files are, and which samples are wanted.
type replayFlags struct {
	sourceFlags
	filter filterFlags
	// more has options that the verb adds to those of the flags.
	more []symbolize.Option
}

func (f *replayFlags) declare(fs *flag.FlagSet) {
	f.sourceFlags.declare(fs)
	f.filter.declare(fs)
}

// deferStacks is an option for a verb that reads every stack through a sample.Stack.
func deferStacks(set *options.Set) { set.DeferStacks = true }

// open opens one or more recordings as one. It is closed when the verb returns.
func (f *replayFlags) open(s *shell, args ...string) (symbolize.Recording, error) {
	if len(args) > 1 && slices.Contains(args, "-") {
		return nil, usagef("standard input cannot be one of several recordings")
	}
	opts, err := f.options(s)
	if err != nil {
		return nil, err
	}
	opts = append(opts, f.more...)
	if args[0] == "-" {
		stdin, err := s.takeStdin()
		if err != nil {
			return nil, err
		}
		return f.read(s, stdinName, stdin, opts)
	}
	rec, err := recording.OpenAll(args, opts...)
	if err != nil {
		return nil, err
	}
	return f.adopt(s, rec), nil
}

// read is open for an input that is open already.
func (f *replayFlags) read(s *shell, name string, r io.Reader, opts []symbolize.Option) (symbolize.Recording, error) {
	rec, err := recording.NewReader(name, r, opts...)
	if err != nil {
		return nil, err
	}
	return f.adopt(s, rec), nil
}

func (f *replayFlags) adopt(s *shell, rec symbolize.Recording) symbolize.Recording {
	s.onExit(rec.Close)
	if rec.Summary().Format == symbolize.FormatPerfData {
		collector.postpone(firstReplayHeap)
	}
	if s.stdinCopy != "" {
		rec = copyHider{wrapped{rec}, s}
	}
	if f.selects() {
		rec = recording.Select(rec, f.filter.Selection)
	}
	return rec
}

// selects reports whether some samples are to be left out.
func (f *replayFlags) selects() bool { return f.filter != filterFlags{} }

// recordingName is what a report calls its inputs.
func recordingName(args []string) string {
	if len(args) > 1 {
		return fmt.Sprintf("%s and %d more", args[0], len(args)-1)
	}
	return inputName(args[0])
}

// wrapped is for embedding in a recording that alters another, so that it goes
// on listing the JIT's code.
type wrapped struct{ symbolize.Recording }

func (r wrapped) JITCode(pid int) iter.Seq[symbolize.JITCode] {
	if lister, ok := r.Recording.(symbolize.CodeLister); ok {
		return lister.JITCode(pid)
	}
	return slices.Values[[]symbolize.JITCode](nil)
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
