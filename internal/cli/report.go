package cli

import (
	"context"
	"errors"
	"flag"

	"github.com/symreplay/symreplay/symbolize"
)

var reportVerb = verb{
	name:    "report",
	args:    "RECORDING",
	summary: "show where the samples went, and why any are unnamed",
	help: `Counts every sample exactly once: under the function that it was taken in, or
under the reason why that has no name, with what to do about it.

  perf record -k mono -g -- node --perf-prof app.js && symreplay report perf.data
  node --prof app.js && symreplay report --callers 3 isolate-*.log`,
	setup: func(fs *flag.FlagSet) func(context.Context, *shell, []string) error {
		var replay replayFlags
		var report reportFlags
		replay.declare(fs)
		report.declare(fs)
		return func(ctx context.Context, s *shell, args []string) error {
			if len(args) != 1 {
				return usagef("report takes one recording")
			}
			rec, err := replay.open(s, args[0])
			if err != nil {
				return err
			}
			return report.report(ctx, s, inputName(args[0]), rec)
		}
	},
}

// reportFlags shape a report.
type reportFlags struct {
	json    *bool
	top     uint
	callers int // negative for the format's default
	tiers   symbolize.Tiers
	byTotal bool
	wide    bool
}

// v8Callers is the default depth of callers for a V8 log, whose users know a
// bottom-up profile from node --prof-process.
const v8Callers = 2

func (f *reportFlags) declare(fs *flag.FlagSet) {
	f.json, f.callers = jsonFlag(fs), -1
	fs.UintVar(&f.top, "top", 15, "list `N` functions, or all with 0; JSON always has all")
	fs.BoolVar(&f.wide, "wide", false, "do not shorten long names")
	fs.Func("callers", "show the hottest functions' callers, `N` levels deep (default 2 for a V8 log, else 0)", func(v string) (err error) {
		f.callers, err = parseCount(v)
		return err
	})
	fs.Func("sort", "order functions by `self|total` (default self)", func(v string) error {
		if f.byTotal = v == "total"; !f.byTotal && v != "self" {
			return errors.New("want self or total")
		}
		return nil
	})
	declareTiers(fs, &f.tiers)
}

func declareTiers(fs *flag.FlagSet, tiers *symbolize.Tiers) {
	fs.Func("tiers", "count a JIT's tiers of one function `merged|apart` (default: as the recording names them)", func(v string) error {
		switch v {
		case "merged":
			*tiers = symbolize.TiersMerged
		case "apart":
			*tiers = symbolize.TiersApart
		default:
			return errors.New("want merged or apart")
		}
		return nil
	})
}

// report reads rec to its end and prints the report.
func (f *reportFlags) report(ctx context.Context, s *shell, name string, rec symbolize.Recording) error {
	tally := symbolize.Tally{Tiers: f.tiers, CallerDepth: max(f.callers, 0)}
	if f.callers < 0 && !*f.json && rec.Summary().Format == symbolize.FormatV8Log {
		tally.CallerDepth = v8Callers
	}
	err := eachSample(ctx, rec, func(sample *symbolize.Sample) error {
		tally.Add(sample)
		return nil
	})
	if err != nil {
		return err
	}
	if *f.json {
		return s.writeJSON(newReportJSON(tally.Report(), rec.Summary()))
	}
	page := reportPage{w: s.out, reportFlags: f, Report: tally.Report(), summary: rec.Summary()}
	page.write(name)
	return nil
}
