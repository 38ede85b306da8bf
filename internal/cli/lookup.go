package cli

import (
	"context"
	"errors"
	"flag"
	"iter"
	"os"
	"runtime/debug"

	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/symbolize"
)

var lookupVerb = verb{
	name:    "lookup",
	args:    "SOURCE [ADDR[@TIME]...]",
	summary: "name addresses from a binary, a JIT map or a running process",
	help: `Prints a line for each address: its function, file and line, with "<-" before
each function that it was inlined into; or "?" and the reason.

SOURCE is one of --binary, --elf, --perfmap, --jitdump, --jvmlog, --v8log,
--kallsyms and --pid. ADDR is hexadecimal, with or without 0x; in a binary it may
also be a function and an offset. TIME is decimal nanoseconds; without it the
latest state answers. With no ADDR, they are read from standard input, a line
each, and each is answered before the next is awaited.

  symreplay lookup --binary ./server 0x4011a6 main+0x39
  symreplay lookup --binary ./server --functions
  symreplay lookup --jitdump jit-4242.dump 7f3a10002040@81250000000
  symreplay lookup --pid 4242 --json < addresses`,
	setup: func(fs *flag.FlagSet) func(context.Context, *shell, []string) error {
		var source lookupSource
		source.declare(fs)
		asJSON := jsonFlag(fs)
		returns := fs.Bool("return", false, "the addresses are return addresses: name the calls before them")
		list := fs.Bool("functions", false, "list the binary's functions, with their addresses and sizes")
		return func(ctx context.Context, s *shell, args []string) error {
			if *list && (!source.isBinary() || source.offsets || len(args) > 0) {
				return usagef("--functions goes with --binary or --elf, and takes no addresses")
			}
			queries := queriesOf(args)
			if err := firstError(queries); err != nil && !source.isBinary() {
				return err
			}
			resolver, err := source.open(s, len(args) == 0 && !*list)
			if err != nil {
				return err
			}
			b, _ := resolver.(*symbolize.Binary)
			if *list {
				return listFunctions(s, b, *asJSON)
			}
			if len(args) == 0 {
				queries = symbolize.ReadQueries("standard input", s.flushingInput())
			}
			if b != nil && b.Indexed() && os.Getenv("GOGC") == "" {
				// The heap is then little but names, which cost nothing to scan.
				defer debug.SetGCPercent(debug.SetGCPercent(12))
			}
			if b != nil {
				queries = withPlaces(ctx, queries, b, source.offsets)
			}
			if source.offsets {
				resolver = b.Offsets()
			}
			if len(args) > 0 {
				if err := firstError(queries); err != nil {
					return err
				}
			}
			return answer(ctx, s, resolver, queries, *returns, *asJSON)
		}
	},
}

type querySeq = iter.Seq2[symbolize.Query, error]

func queriesOf(args []string) querySeq {
	return func(yield func(symbolize.Query, error) bool) {
		for _, arg := range args {
			if !yield(symbolize.ParseQuery(arg)) {
				return
			}
		}
	}
}

// firstError checks the arguments before any is answered.
func firstError(queries querySeq) error {
	for _, err := range queries {
		if errors.Is(err, symbolize.ErrSyntax) {
			return usageError(err.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
}

func answer(ctx context.Context, s *shell, r symbolize.Resolver, queries querySeq, returns, asJSON bool) error {
	var b []byte
	frames := make([]symbolize.Frame, 64)
	for q, err := range queries {
		switch {
		case err == nil:
			q.Return, q.Buf = returns, frames
			at := symbolize.Location{Addr: q.Addr}
			if at.Result, err = r.Lookup(ctx, q); err != nil {
				return err
			}
			s.hideCopy(&at.Result)
			b = appendLookupLine(b[:0], &at, asJSON)
		case !errors.Is(err, symbolize.ErrSyntax):
			return err
		case asJSON:
			b = append(text.AppendField(append(b[:0], `{"frames":[],"flags":[],"candidates":[]`...), "error", err.Error()), '}')
		default:
			b = text.AppendPrintable(append(b[:0], "error: "...), err.Error())
		}
		b = append(b, '\n')
		if _, err := s.out.Write(b); err != nil {
			return err
		}
	}
	return nil
}

func appendLookupLine(b []byte, at *symbolize.Location, asJSON bool) []byte {
	if asJSON {
		return at.AppendJSON(b)
	}
	b = appendAnswer(append(appendHex(b, at.Addr), ' '), &at.Result, " <- ")
	if at.Err != nil {
		b = text.AppendPrintable(append(b, ": "...), at.Err.Error())
	}
	return b
}
