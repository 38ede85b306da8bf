package cli

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/symreplay/symreplay/perfmap"
)

var diffVerb = verb{
	name:    "diff",
	args:    "BEFORE.map AFTER.map",
	summary: "show what appeared, moved, vanished or was replaced between two perf maps",
	help: `Prints a line for each change, in order of address, and then the counts.

  appeared   new code, where there was none or where the old code moved away
  moved      the same name and size at another address
  vanished   code that is gone, with nothing in its place
  replaced   code that is gone, with other code over some of its addresses

A sample taken between the two maps, at an address that changed, may have either
name. To count such samples, give report both maps:

  symreplay diff before.map after.map
  symreplay report --perfmap before.map --perfmap after.map perf.data`,
	setup: func(fs *flag.FlagSet) func(context.Context, *shell, []string) error {
		asJSON := jsonFlag(fs)
		return func(_ context.Context, s *shell, args []string) error {
			if len(args) != 2 {
				return usagef("diff needs two perf maps")
			} else if args[0] == "-" && args[1] == "-" {
				return usagef("only one of the maps can be standard input")
			}
			before, err := readEntries(s, args[0])
			if err != nil {
				return err
			}
			after, err := readEntries(s, args[1])
			if err != nil {
				return err
			}
			if *asJSON {
				return s.writeJSON(diffJSON(perfmap.Diff(before, after)))
			}
			writeDiff(s, perfmap.Diff(before, after))
			return nil
		}
	},
}

func readEntries(s *shell, arg string) ([]perfmap.Entry, error) {
	name, r := "standard input", s.stdin
	if arg != "-" {
		f, err := os.Open(arg)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		name, r = arg, f
	}
	m := perfmap.Map{Warn: s.warn}
	err := m.Read(name, r, 0)
	return m.Entries(), err
}

func writeDiff(s *shell, changes []perfmap.Change) {
	place := func(e perfmap.Entry) string { return fmt.Sprintf("%#x+%#x", e.Start, e.Size) }
	whole := func(e perfmap.Entry) string { return place(e) + " " + printable(e.Name) }
	counts := map[perfmap.ChangeKind]int64{}
	for _, c := range changes {
		counts[c.Kind]++
		switch c.Kind {
		case perfmap.Appeared:
			fmt.Fprintf(s.out, "%-8s  %s\n", c.Kind, whole(c.After))
		case perfmap.Vanished:
			fmt.Fprintf(s.out, "%-8s  %s\n", c.Kind, whole(c.Before))
		case perfmap.Moved:
			fmt.Fprintf(s.out, "%-8s  %s  to  %#x\n", c.Kind, whole(c.Before), c.After.Start)
		default:
			fmt.Fprintf(s.out, "%-8s  %s  by  %s\n", c.Kind, whole(c.Before), whole(c.After))
		}
	}
	fmt.Fprintf(s.out, "%s appeared, %s moved, %s vanished, %s replaced\n",
		count(counts[perfmap.Appeared]), count(counts[perfmap.Moved]), count(counts[perfmap.Vanished]), count(counts[perfmap.Replaced]))
}

type entryJSON struct {
	Addr string `json:"addr"`
	Size uint64 `json:"size"`
	Name string `json:"name"`
}

type changeJSON struct {
	Before *entryJSON `json:"before,omitempty"`
	After  *entryJSON `json:"after,omitempty"`
}

func diffJSON(changes []perfmap.Change) map[perfmap.ChangeKind][]changeJSON {
	entry := func(e perfmap.Entry) *entryJSON {
		if e.Size == 0 {
			return nil
		}
		return &entryJSON{hexString(e.Start), e.Size, e.Name}
	}
	byKind := map[perfmap.ChangeKind][]changeJSON{perfmap.Appeared: {}, perfmap.Moved: {}, perfmap.Vanished: {}, perfmap.Replaced: {}}
	for _, c := range changes {
		byKind[c.Kind] = append(byKind[c.Kind], changeJSON{entry(c.Before), entry(c.After)})
	}
	return byKind
}
