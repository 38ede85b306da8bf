package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"strings"
	"sync"

	"github.com/symreplay/symreplay/internal/options"
	"github.com/symreplay/symreplay/internal/tally"
	"github.com/symreplay/symreplay/symbolize"
)

var reportVerb = verb{
	name:    "report",
	args:    "RECORDING...",
	summary: "show where the samples went, and why any are unnamed",
	help: `Counts every sample exactly once: under the function that it was taken in, or
under the reason why that has no name, with what to do about it. Where the samples'
periods differ it weighs them. Several recordings of one run make one report.

  perf record -k mono -g -- node --perf-prof app.js && symreplay report perf.data
  node --prof app.js && symreplay report --callers 3 isolate-*.log
  symreplay report --by line,module perf.data`,
	setup: func(fs *flag.FlagSet) func(context.Context, *shell, []string) error {
		var replay replayFlags
		var report reportFlags
		replay.declare(fs)
		report.declare(fs)
		return func(ctx context.Context, s *shell, args []string) error {
			if len(args) == 0 {
				return usagef("report needs a recording")
			}
			if report.byLine && replay.noLines {
				return usagef("--by line needs the lines that --no-lines leaves unread")
			}
			replay.more = append(replay.more, report.skipUnprinted, deferStacks)
			rec, err := replay.open(s, args...)
			if err != nil {
				return err
			}
			return report.report(ctx, s, recordingName(args), rec)
		}
	},
}

// reportFlags shape a report.
type reportFlags struct {
	json    *bool
	top     uint
	callers int             // negative for the format's default
	tiers   symbolize.Tiers // TiersAsNamed for the format's default
	byTotal bool
	wide    bool
	fold    foldFlag
	by      string // "", "process" or "thread"

	byLine, byModule bool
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
		f.byTotal = v == "total"
		if !f.byTotal && v != "self" {
			return errors.New("want self or total")
		}
		return nil
	})
	fs.Func("by", "add a table by `line|module`, or split the report by process or thread; join several with commas", f.setBy)
	declareTiers(fs, &f.tiers)
	f.fold.declare(fs, "all, but none in JSON")
}

func (f *reportFlags) setBy(list string) error {
	for word := range strings.SplitSeq(list, ",") {
		switch word {
		case "line":
			f.byLine = true
		case "module":
			f.byModule = true
		case "process", "thread":
			f.by = word
		default:
			return errors.New("want line, module, process or thread")
		}
	}
	return nil
}

func declareTiers(fs *flag.FlagSet, tiers *symbolize.Tiers) {
	fs.Func("tiers", "count a JIT's tiers of one function `merged|apart` (default merged in the text and the page, else as the recording names them)", func(v string) error {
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

// skipUnprinted is an option that saves naming what the text will not show. Inlined frames
// must be folded for it, since only their demangled names match those of their own code.
func (f *reportFlags) skipUnprinted(set *options.Set) {
	set.Mangled = !*f.json && f.fold.or(foldAll)&symbolize.FoldInlined != 0
	set.CallersByFunction = set.Mangled
}

// report reads rec to its end and prints the report.
func (f *reportFlags) report(ctx context.Context, s *shell, name string, rec symbolize.Recording) error {
	split := partition{by: f.by, options: f.newTally(rec.Summary().Format), parts: map[partKey]*part{}}
	// JSON counts the samples of all events together too. A recording has named
	// its events by the time of its first sample.
	all := tally.NewPart(&split.options)
	countAll := sync.OnceValue(func() bool { return *f.json && len(rec.Summary().Events) > 1 })
	err := eachSample(ctx, rec, func(sample *symbolize.Sample) error {
		split.add(sample)
		if countAll() {
			all.Add(sample)
		}
		return nil
	})
	if err != nil {
		return err
	}
	summary := s.withWarnings(rec.Summary())
	split.finish(summary)
	if *f.json {
		return s.writeJSON(newReportJSON(&split, &all, summary))
	}
	page := reportPage{w: s.out, reportFlags: f, summary: summary}
	page.write(name, split.events)
	return nil
}

// newTally applies the defaults, which are a reader's for text. JSON has every
// frame, and callers only on request.
func (f *reportFlags) newTally(format string) symbolize.Tally {
	t := symbolize.Tally{Tiers: f.tiers, Fold: f.fold.Fold, CallerDepth: max(f.callers, 0), ByLine: f.byLine, ByModule: f.byModule}
	if *f.json {
		return t
	}
	t.Tiers, t.Fold, t.ByLine = cmp.Or(f.tiers, symbolize.TiersMerged), f.fold.or(foldAll), true
	if !f.byLine {
		tally.LimitLines(&t, fewest)
	}
	if f.callers < 0 && format == symbolize.FormatV8Log {
		t.CallerDepth = v8Callers
	}
	return t
}
