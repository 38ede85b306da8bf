package cli

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"slices"

	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/pprof"
)

var convertVerb = verb{
	name:    "convert",
	args:    "--to html|pprof|folded|perf-script -o FILE RECORDING...",
	summary: "write a page with a flame graph, or a profile for another viewer",
	help: `html is one page that loads nothing. pprof is for go tool pprof, folded for
flamegraph.pl, and perf-script for speedscope and the Firefox Profiler.

Unnamed frames carry their reason, as in "[no-file in libssl.so.3]", and guesses
their flags, as in "parse [size-inferred]". A pprof profile that is converted to
pprof keeps all that it holds, and gains the names that it lacked.

  symreplay convert --to html -o profile.html perf.data
  symreplay convert --to pprof -o cpu.pb.gz perf.data && go tool pprof -top cpu.pb.gz
  symreplay convert --to folded -o - isolate-*.log | flamegraph.pl > flame.svg`,
	setup: func(fs *flag.FlagSet) func(context.Context, *shell, []string) error {
		var f convertFlags
		f.declare(fs)
		fs.StringVar(&f.to, "to", "", "the `FORMAT` to write: html, pprof, folded or perf-script")
		fs.StringVar(&f.output, "o", "-", "the `FILE` to write, or - for standard output")
		fs.BoolVar(&f.weights, "weights", false, "give folded stacks the sum of their periods, not their count of samples")
		declareTiers(fs, &f.tiers)
		f.fold.declare(fs, "none, but the page opens with all")
		return f.run
	},
}

type convertFlags struct {
	replayFlags
	to, output string
	tiers      symbolize.Tiers
	fold       foldFlag
	weights    bool
}

func (f *convertFlags) check(s *shell, args []string) error {
	switch {
	case len(args) == 0:
		return usagef("convert needs a recording")
	case !slices.Contains([]string{"html", "pprof", "folded", "perf-script"}, f.to):
		return usagef("convert needs --to html, pprof, folded or perf-script")
	case f.weights && f.to != "folded":
		return usagef("--weights is for --to folded; the other formats always have the weights")
	case f.output == "":
		return usagef("-o needs a file, or - for standard output")
	case f.output == "-" && s.outIsTerminal && (f.to == "pprof" || f.to == "html"):
		return usagef("--to %s is not for a terminal: give -o FILE", f.to)
	case f.output == "-":
		return nil
	}
	return checkOutput(f.output) // before the work, which may take minutes
}

func (f *convertFlags) run(ctx context.Context, s *shell, args []string) error {
	if err := f.check(s, args); err != nil {
		return err
	}
	write, err := f.prepare(ctx, s, args)
	if err != nil {
		return err
	}
	return s.writeOutput(ctx, f.output, write)
}

// prepare does all the work that needs no output, and returns the rest.
func (f *convertFlags) prepare(ctx context.Context, s *shell, args []string) (writeFunc, error) {
	var rec symbolize.Recording
	var err error
	if f.to == "pprof" || f.to == "folded" {
		f.more = append(f.more, deferStacks)
	}
	if f.mayOnlyAddNames(args) {
		var named writeFunc
		named, rec, err = f.addNames(ctx, s, args[0])
		if named != nil {
			return named, nil
		}
	} else {
		rec, err = f.open(s, args...)
	}
	if err != nil {
		return nil, err
	}
	if f.output != "-" && slices.ContainsFunc(args, func(arg string) bool { return arg != "-" && input.SameFile(arg, f.output) }) {
		return nil, usagef("-o %s would overwrite the recording", f.output)
	}
	if f.to == "html" {
		return gatherPage(ctx, s, baseName(recordingName(args)), rec, f.tiers, f.fold)
	}
	rec = f.fold.apply(rec)
	if f.to == "perf-script" { // too long to hold
		return func(ctx context.Context, w io.Writer) error {
			err := pprof.WritePerfScript(ctx, w, rec, f.tiers)
			if err == nil {
				warnOfSummary(s, rec.Summary())
			}
			return err
		}, nil
	}
	return f.gatherProfile(ctx, s, rec)
}

func (f *convertFlags) mayOnlyAddNames(args []string) bool {
	if info, err := os.Stat(args[0]); len(args) > 1 || err == nil && info.IsDir() {
		return false
	}
	return f.to == "pprof" && !f.selects() && f.tiers == symbolize.TiersAsNamed && f.fold.Fold == 0 && !f.short
}

// addNames names a pprof profile as it stands. Any other recording it only opens.
func (f *convertFlags) addNames(ctx context.Context, s *shell, arg string) (writeFunc, symbolize.Recording, error) {
	opts, err := f.options(s)
	if err != nil {
		return nil, nil, err
	}
	r, err := s.reader(arg)
	if err != nil {
		return nil, nil, err
	}
	format, r, err := symbolize.DetectFormat(inputName(arg), r)
	if err != nil {
		return nil, nil, err
	}
	if format != symbolize.FormatPprof {
		rec, err := f.read(s, inputName(arg), r, append(opts, f.more...))
		return nil, rec, err
	}
	var named bytes.Buffer
	if err := pprof.Symbolize(ctx, &named, inputName(arg), r, opts...); err != nil {
		return nil, nil, err
	}
	return writeBytes(named.Bytes()), nil, nil
}

func (f *convertFlags) gatherProfile(ctx context.Context, s *shell, rec symbolize.Recording) (writeFunc, error) {
	profile := pprof.Profile{Tiers: f.tiers}
	if err := profile.AddAll(ctx, rec); err != nil {
		return nil, err
	}
	warnOfSummary(s, rec.Summary())
	write := profile.Write
	if f.weights {
		write = profile.WriteFoldedWeights
	} else if f.to == "folded" {
		write = profile.WriteFolded
		if profile.Weighted() {
			s.warn(errors.New("the samples' periods differ, so their counts give wrong shares; use --weights"))
		}
	}
	return func(_ context.Context, w io.Writer) error { return write(w) }, nil
}
