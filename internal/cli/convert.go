package cli

import (
	"bytes"
	"context"
	"flag"
	"io"

	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/pprof"
)

var convertVerb = verb{
	name:    "convert",
	args:    "--to pprof|folded -o FILE RECORDING",
	summary: "write a recording for go tool pprof or a flame graph viewer",
	help: `Unnamed frames carry their reason, as in "[no-file in libssl.so.3]", and guesses
their flags, as in "parse [size-inferred]". A pprof profile that is converted to
pprof keeps all that it holds, and gains the names that it lacked.

  symreplay convert --to pprof -o cpu.pb.gz perf.data && go tool pprof -top cpu.pb.gz
  symreplay convert --to folded -o - isolate-*.log | flamegraph.pl > flame.svg`,
	setup: func(fs *flag.FlagSet) func(context.Context, *shell, []string) error {
		var f convertFlags
		f.declare(fs)
		fs.StringVar(&f.to, "to", "", "the format to write: `pprof|folded`")
		fs.StringVar(&f.output, "o", "-", "the `FILE` to write, or - for standard output")
		declareTiers(fs, &f.tiers)
		return f.run
	},
}

type convertFlags struct {
	replayFlags
	to, output string
	tiers      symbolize.Tiers
}

func (f *convertFlags) run(ctx context.Context, s *shell, args []string) error {
	switch {
	case len(args) != 1:
		return usagef("convert takes one recording")
	case f.to != "pprof" && f.to != "folded":
		return usagef("convert needs --to pprof or --to folded")
	case f.output == "":
		return usagef("-o needs a file, or - for standard output")
	case f.to == "pprof" && f.output == "-" && s.outIsTerminal:
		return usagef("a pprof profile is binary: give -o FILE")
	}
	if f.output != "-" {
		// Before the work, which may take minutes.
		if err := checkOutput(f.output); err != nil {
			return err
		}
	}
	var result bytes.Buffer
	if err := f.convert(ctx, s, args[0], &result); err != nil {
		return err
	}
	if f.output == "-" {
		_, err := s.out.Write(result.Bytes())
		return err
	}
	return writeWhole(ctx, f.output, result.Bytes())
}

func (f *convertFlags) convert(ctx context.Context, s *shell, arg string, w io.Writer) error {
	opts, err := f.options(s)
	if err != nil {
		return err
	}
	r, err := s.reader(arg)
	if err != nil {
		return err
	}
	format, r, err := symbolize.DetectFormat(inputName(arg), r)
	if err != nil {
		return err
	}
	if format == symbolize.FormatPprof && f.to == "pprof" && !f.selects() && f.tiers == symbolize.TiersAsNamed {
		return pprof.Symbolize(ctx, w, inputName(arg), r, opts...)
	}
	if arg != "-" && f.output != "-" && input.SameFile(arg, f.output) {
		return usagef("-o %s would overwrite the recording", f.output)
	}
	rec, err := f.read(s, inputName(arg), r, opts)
	if err != nil {
		return err
	}
	profile := pprof.Profile{Tiers: f.tiers}
	if err := profile.AddAll(ctx, rec); err != nil {
		return err
	}
	warnOfSummary(s, rec.Summary())
	if f.to == "folded" {
		return profile.WriteFolded(w)
	}
	return profile.Write(w)
}
