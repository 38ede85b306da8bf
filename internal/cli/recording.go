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
	"strings"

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

// open opens one or more recordings as one. It is closed when the verb returns.
func (f *replayFlags) open(s *shell, args ...string) (symbolize.Recording, error) {
	if len(args) > 1 && slices.Contains(args, "-") {
		return nil, usagef("standard input cannot be one of several recordings")
	}
	opts, err := f.options(s)
	if err != nil {
		return nil, err
	}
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
	if s.stdinCopy != "" {
		rec = copyHider{wrapped{rec}, s}
	}
	if f.selects() {
		rec = &selection{wrapped: wrapped{rec}, filterFlags: f.filter}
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

// foldFlag is --fold.
type foldFlag struct {
	symbolize.Fold
	given bool
}

var foldNames = map[string]symbolize.Fold{"none": 0, "inlined": symbolize.FoldInlined, "interpreter": symbolize.FoldInterpreter, "all": foldAll}

const foldAll = symbolize.FoldInlined | symbolize.FoldInterpreter

func (f *foldFlag) declare(fs *flag.FlagSet, byDefault string) {
	fs.Func("fold", "fold `FRAMES` into the function that they ran for: inlined, interpreter (its native frames, into the script's function), all or none (default "+byDefault+")", func(v string) error {
		*f = foldFlag{given: true}
		for name := range strings.SplitSeq(v, ",") {
			fold, ok := foldNames[name]
			if !ok {
				return errors.New("want inlined, interpreter, all or none")
			}
			f.Fold |= fold
		}
		return nil
	})
}

func (f *foldFlag) or(byDefault symbolize.Fold) symbolize.Fold {
	if f.given {
		return f.Fold
	}
	return byDefault
}

func (f *foldFlag) apply(rec symbolize.Recording) symbolize.Recording {
	if f.Fold == 0 {
		return rec
	}
	return &folding{wrapped: wrapped{rec}, folder: symbolize.Folder{Fold: f.Fold}}
}

// folding is a recording with its stacks folded.
type folding struct {
	wrapped
	folder symbolize.Folder
	sample symbolize.Sample
}

func (r *folding) Next(ctx context.Context) (*symbolize.Sample, error) {
	s, err := r.Recording.Next(ctx)
	if err != nil {
		return nil, err
	}
	room := r.sample.Stack[:0]
	r.sample = *s
	r.sample.Stack = r.folder.Append(room, s.Stack)
	return &r.sample, nil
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
