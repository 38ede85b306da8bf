package cli

import (
	"context"
	"embed"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// demoFiles holds a perf.data and, at their recorded paths, the files that it
// needs. demo/make.sh records them.
//
//go:embed demo/recording
var demoFiles embed.FS

var demoVerb = verb{
	name:    "demo",
	summary: "report on a small recording that is built in",
	help: `Replays a real perf recording of a toy runtime. Its JIT moves five functions
through three addresses, so only the time of a sample says which one ran. It also
has assembly without .size, and a stub that the JIT never announced.

To see it as a page, with a flame graph and the code's moves:

  symreplay demo --html demo.html

To try the other verbs on it:

  symreplay demo --save demo
  symreplay script --root demo demo/perf.data.gz`,
	setup: func(flags *flag.FlagSet) func(context.Context, *shell, []string) error {
		var report reportFlags
		report.declare(flags)
		save := flags.String("save", "", "also keep the recording and its files in the new folder `DIR`")
		html := flags.String("html", "", "write the page to `FILE`, in place of the report")
		return func(ctx context.Context, s *shell, args []string) error {
			if len(args) != 0 {
				return usagef("demo takes no arguments")
			}
			dir, err := unpackDemo(s, *save)
			if err != nil {
				return fmt.Errorf("unpacking the recording: %w", err)
			}
			replay := replayFlags{sourceFlags: sourceFlags{root: dir}}
			rec, err := replay.open(s, filepath.Join(dir, "perf.data.gz"))
			if err != nil {
				return err
			}
			if *html == "" {
				return report.report(ctx, s, "demo", rec)
			}
			write, err := gatherPage(ctx, s, "demo", rec, report.tiers, report.fold)
			if err != nil {
				return err
			}
			return s.writeOutput(ctx, *html, write)
		}
	},
}

// unpackDemo writes the files to dir or, if that is empty, to a temporary folder.
func unpackDemo(s *shell, dir string) (string, error) {
	files, err := fs.Sub(demoFiles, "demo/recording")
	if err != nil {
		return "", err
	}
	if dir == "" {
		dir, err = os.MkdirTemp("", "symreplay-demo-")
		if err != nil {
			return "", err
		}
		s.onExit(func() error { return os.RemoveAll(dir) })
	}
	return dir, os.CopyFS(dir, files)
}
