package cli

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/symreplay/symreplay/elfsym"
)

var auditVerb = verb{
	name:    "audit",
	args:    "ELF",
	summary: "what in a binary would make its profile less exact",
	help: `Lists an ELF file's symbols without .size or .type, its code without a symbol,
and its code without unwind information, each with its remedy. The file's
separate debug file counts, if it lies beside it or in a debug folder.

Findings do not change the exit status.

Examples:
  symreplay audit ./server
  symreplay audit --json libfoo.so | jq -r '.sizeless[].name'`,
	setup: func(fs *flag.FlagSet) func(context.Context, *shell, []string) error {
		asJSON := jsonFlag(fs)
		all := fs.Bool("all", false, "list every finding, not only the largest")
		dirs := []string{"/usr/lib/debug"}
		fs.Func("debug-dir", "look for debug files in `DIR` before /usr/lib/debug (repeatable)", func(dir string) error {
			dirs = slices.Insert(dirs, len(dirs)-1, dir)
			return nil
		})
		return func(_ context.Context, s *shell, args []string) error {
			if len(args) != 1 {
				return usagef("audit takes one ELF file")
			}
			path, err := s.path(args[0])
			if err != nil {
				return err
			}
			f, err := elfsym.Open(path, elfsym.WithoutLines(), elfsym.WithWarnings(s.warn), elfsym.WithDebugDirs(dirs...))
			if err != nil {
				return err
			}
			s.onExit(f.Close)
			a, err := f.Audit()
			if err != nil {
				return err
			}
			r := auditReport{Audit: a, file: inputName(args[0]), buildID: f.BuildID()}
			r.debugFile, _ = f.DebugFile()
			if *asJSON {
				return s.writeJSON(r.json())
			}
			r.writeText(s.out, *all)
			return nil
		}
	},
}

type auditReport struct {
	*elfsym.Audit
	file, buildID, debugFile string
}

type stretchJSON struct {
	Name     string `json:"name,omitempty"`
	Function string `json:"function,omitempty"`
	Addr     string `json:"addr"`
	Size     uint64 `json:"size"`
	Region   string `json:"region,omitempty"`
}

func (r auditReport) json() any {
	list := func(stretches []elfsym.Stretch) []stretchJSON {
		out := make([]stretchJSON, len(stretches))
		for i, s := range stretches {
			out[i] = stretchJSON{s.Symbol, s.Function, hexString(s.Start), s.End - s.Start, s.Region}
		}
		return out
	}
	return struct {
		BuildID   string        `json:"build_id,omitempty"`
		DebugFile string        `json:"debug_file,omitempty"`
		CodeSize  uint64        `json:"code_size"`
		Stripped  bool          `json:"stripped"`
		Sizeless  []stretchJSON `json:"sizeless"`
		Untyped   []stretchJSON `json:"untyped"`
		Unnamed   []stretchJSON `json:"unnamed"`
		NoUnwind  []stretchJSON `json:"no_unwind"`
	}{r.buildID, r.debugFile, r.CodeSize, r.Stripped, list(r.Sizeless), list(r.Untyped), list(r.Unnamed), list(r.NoUnwind)}
}

func (r auditReport) writeText(w io.Writer, all bool) {
	fmt.Fprintf(w, "%s: %s of code, build ID %s\n", printable(r.file), plural(int64(r.CodeSize), "byte"), cmp.Or(r.buildID, "none"))
	if r.debugFile != "" {
		fmt.Fprintf(w, "Debug file: %s\n", printable(r.debugFile))
	}
	unnamedRemedy := "Keep local symbols (as -L; no strip -x), and give each routine a symbol."
	if r.Stripped {
		unnamedRemedy = "The file is stripped: install its debug package, or keep its symbols."
	}
	for _, part := range []struct {
		title, remedy string
		found         []elfsym.Stretch
	}{
		{"Symbols without .size", "Their ends are guessed. End each with \".size NAME, .-NAME\".", r.Sizeless},
		{"Symbols without .type", "Other tools skip these. Add \".type NAME, %function\".", r.Untyped},
		{"Code without a symbol", unnamedRemedy, r.Unnamed},
		{"Code without unwind information", "Stacks here rely on frame pointers or on reading the code. Compile with\n" +
			"  -fasynchronous-unwind-tables, and add .cfi directives to assembly.", r.NoUnwind},
	} {
		if len(part.found) == 0 {
			fmt.Fprintf(w, "\n%s: none\n", part.title)
			continue
		}
		size := coveredBytes(part.found)
		fmt.Fprintf(w, "\n%s: %s in %s (%s of the code)\n  %s\n", part.title,
			count(int64(len(part.found))), plural(size, "byte"), percent(size, int64(r.CodeSize)), part.remedy)
		writeStretches(w, part.found, all)
	}
}

// coveredBytes counts the code of aliases once.
func coveredBytes(found []elfsym.Stretch) (size int64) {
	for i, s := range found {
		if i == 0 || s.Start != found[i-1].Start {
			size += int64(s.End - s.Start)
		}
	}
	return size
}

func writeStretches(w io.Writer, found []elfsym.Stretch, all bool) {
	const rows = 8
	shown := found
	if !all && len(found) > rows {
		shown = slices.SortedStableFunc(slices.Values(found), func(a, b elfsym.Stretch) int {
			return cmp.Compare(b.End-b.Start, a.End-a.Start)
		})[:rows]
	}
	fmt.Fprintf(w, "  %12s %10s\n", "address", "bytes")
	for _, s := range shown {
		fmt.Fprintf(w, "  %#12x %10s  %s\n", s.Start, count(int64(s.End-s.Start)), printable(cmp.Or(s.Function, s.Region)))
	}
	if cut := len(found) - len(shown); cut > 0 {
		fmt.Fprintf(w, "  and %s more, none larger; --all lists them\n", count(int64(cut)))
	}
}
