package cli

import (
	"bytes"
	"context"
	"flag"
	"fmt"

	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

var unwindVerb = verb{
	name:    "unwind",
	args:    "SET.json",
	summary: "call stacks for register and stack snapshots on standard input",
	help: `SET.json gives the architecture (amd64, 386, arm64 or arm) and the executable
mappings, as /proc/PID/maps would. Files are relative to it; a mapping without one
is anonymous memory, such as a JIT's. A file that cannot be read gets a warning,
and its frames the reason.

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
			if err := set.open(ctx, s, &sources); err != nil {
				return err
			}
			return set.unwindAll(ctx, s, *asJSON)
		}
	},
}

// unwindAll answers each line of standard input that is not blank.
func (set *mappingSet) unwindAll(ctx context.Context, s *shell, asJSON bool) error {
	stream, err := input.New(stdinName, s.flushingInput())
	if err != nil {
		return err
	}
	var frames []unwind.Frame
	lines := input.NewLines(stream)
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		b := s.out.AvailableBuffer()
		snap, bad := parseSnapshot(line, set.arch)
		if bad != nil {
			b = appendSnapshotError(b, fmt.Sprintf("%s, line %d: %v", stdinName, lines.Number(), bad), asJSON)
		} else {
			var stop unwind.Stop
			frames, stop, err = set.process.Unwind(ctx, snap.time, &snap.regs, snap.stack, frames)
			if err == nil && asJSON {
				b = set.appendCallersJSON(b, frames, stop)
			} else if err == nil {
				b, err = set.appendNamedStack(ctx, b, snap.time, frames, stop)
			}
		}
		if err != nil {
			return err
		}
		if _, err := s.out.Write(append(b, '\n')); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s, after line %d: %w", stdinName, lines.Number(), err)
	}
	return nil
}

func appendSnapshotError(b []byte, message string, asJSON bool) []byte {
	if asJSON {
		return append(text.AppendField(append(b, `{"callers":[],"methods":[],"flags":[]`...), "error", message), '}')
	}
	return append(appendPrintable(append(b, "error: "...), message), '\n')
}

// flagsOf returns the doubts about the step that found a frame.
func flagsOf(f unwind.Frame) symbolize.Flags {
	if f.Inferred {
		return symbolize.FlagCallerInferred
	}
	return 0
}

func (set *mappingSet) appendCallersJSON(b []byte, frames []unwind.Frame, stop unwind.Stop) []byte {
	b = append(b, `{"callers":[`...)
	for _, f := range frames[1:] {
		b = append(appendHex(append(text.AppendComma(b), '"'), f.Addr), '"')
	}
	b = append(b, `],"methods":[`...)
	for _, f := range frames[1:] {
		b = appendJSONString(text.AppendComma(b), f.Method.String())
	}
	b = append(b, `],"flags":[`...)
	for _, f := range frames[1:] {
		b = append(text.AppendComma(b), '[')
		for name := range flagsOf(f).Names() {
			b = appendJSONString(text.AppendComma(b), name)
		}
		b = append(b, ']')
	}
	b = text.AppendField(append(b, ']'), "stop", stop.String())
	if miss := set.missAt(frames[len(frames)-1]); miss != nil {
		b = text.AppendField(text.AppendField(b, "reason", string(miss.Reason)), "cause", miss.Err.Error())
	}
	return append(b, '}')
}

func (set *mappingSet) appendNamedStack(ctx context.Context, b []byte, t symbolize.Time, frames []unwind.Frame, stop unwind.Stop) ([]byte, error) {
	for _, f := range frames {
		res, err := set.process.Lookup(ctx, symbolize.Query{Addr: f.Addr, Time: t, Return: f.Return})
		if err != nil {
			return nil, err
		}
		// Another CPU's file has names, but not this code's.
		if miss := set.missAt(f); miss != nil && res.Origin == symbolize.OriginNative {
			res = *miss
		}
		res.Flags |= flagsOf(f)
		b = fmt.Appendf(b, "%#14x %-6s ", f.Addr, f.Method)
		b = append(appendAnswer(b, &res, " <- "), '\n')
	}
	return fmt.Appendf(b, "%14s %s\n", "stop:", stop), nil
}
