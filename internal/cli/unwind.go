package cli

import (
	"context"
	"flag"
	"fmt"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

var unwindVerb = verb{
	name:    "unwind",
	args:    "SET.json",
	summary: "call stacks for register and stack snapshots on standard input",
	help: `SET.json gives the architecture (arm, arm64 or amd64) and the executable mappings,
as /proc/PID/maps would. Files are relative to it; a mapping without one is
anonymous memory, such as a JIT's.

  {"arch": "arm64", "modules": [
    {"file": "prog", "start": "0x400000", "end": "0x490000", "offset": "0x0"}]}

Standard input has a snapshot on each line: registers by DWARF number, and the
memory from sp upwards in base64. 32-bit ARM may add "thumb" and "cpsr", and
"time" says when to ask a jitdump. Each is answered before the next is awaited.

  {"pc": "0x4006f4", "sp": "0x7ffc1000", "regs": ["0x1", ...], "stack": "AAAA..."}

  symreplay unwind set.json < samples.jsonl`,
	setup: func(fs *flag.FlagSet) func(context.Context, *shell, []string) error {
		var sources sourceFlags
		fs.BoolVar(&sources.noLines, "no-lines", false, "leave DWARF lines and inlined frames unread")
		fs.Func("perfmap", "the process's perf map, as `FILE[@TIME]`", appendTo(&sources.perfMaps))
		fs.Func("jitdump", "the process's jitdump `FILE`", appendTo(&sources.jitdumps))
		asJSON := jsonFlag(fs)
		return func(ctx context.Context, s *shell, args []string) error {
			if len(args) != 1 || args[0] == "-" {
				return usagef("want one SET.json file, and the snapshots on standard input")
			}
			set, err := readSet(s, args[0])
			if err != nil {
				return err
			}
			sources.noLines = sources.noLines || *asJSON
			process, err := set.open(ctx, s, &sources)
			if err != nil {
				return err
			}
			return unwindAll(ctx, s, process, set.arch, *asJSON)
		}
	},
}

func unwindAll(ctx context.Context, s *shell, p *symbolize.Process, arch unwind.Arch, asJSON bool) error {
	lines, err := newSnapshotLines(s.flushingInput())
	if err != nil {
		return fmt.Errorf("standard input: %w", err)
	}
	var (
		b      []byte
		frames []unwind.Frame
		stop   unwind.Stop
	)
	for lines.scan() {
		snap, err := parseSnapshot(lines.Bytes(), arch)
		if err != nil {
			b = appendSnapshotError(b[:0], fmt.Sprintf("standard input, line %d: %v", lines.number, err), asJSON)
		} else if frames, stop, err = p.Unwind(ctx, snap.time, &snap.regs, snap.stack, frames); err != nil {
			return err
		} else if asJSON {
			b = appendCallersJSON(b[:0], frames[1:], stop)
		} else if b, err = appendNamedStack(ctx, b[:0], p, snap.time, frames, stop); err != nil {
			return err
		}
		if _, err := s.out.Write(append(b, '\n')); err != nil {
			return err
		}
	}
	return lines.err()
}

func appendSnapshotError(b []byte, message string, asJSON bool) []byte {
	if asJSON {
		return append(appendTextField(append(b, `{"callers":[],"methods":[]`...), "error", message), '}')
	}
	return append(appendPrintable(append(b, "error: "...), message), '\n')
}

func appendCallersJSON(b []byte, callers []unwind.Frame, stop unwind.Stop) []byte {
	b = append(b, `{"callers":[`...)
	for _, f := range callers {
		b = append(appendHex(append(appendComma(b), '"'), f.Addr), '"')
	}
	b = append(b, `],"methods":[`...)
	for _, f := range callers {
		b = appendJSONString(appendComma(b), f.Method.String())
	}
	return append(appendTextField(append(b, ']'), "stop", stop.String()), '}')
}

func appendNamedStack(ctx context.Context, b []byte, p *symbolize.Process, t symbolize.Time, frames []unwind.Frame, stop unwind.Stop) ([]byte, error) {
	for _, f := range frames {
		res, err := p.Lookup(ctx, symbolize.Query{Addr: f.Addr, Time: t, Return: f.Return})
		if err != nil {
			return nil, err
		}
		b = fmt.Appendf(b, "%#14x %-6s ", f.Addr, f.Method)
		b = append(appendAnswer(b, &res, " <- "), '\n')
	}
	return fmt.Appendf(b, "%14s %s\n", "stop:", stop), nil
}
