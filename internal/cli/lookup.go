package cli

import (
	"context"
	"errors"
	"flag"
	"iter"

	"github.com/symreplay/symreplay/symbolize"
)

var lookupVerb = verb{
	name:    "lookup",
	args:    "SOURCE [ADDR[@TIME]...]",
	summary: "name addresses from a binary, a JIT map or a running process",
	help: `Prints a line for each address: its function, file and line, with "<-" before
each function that it was inlined into; or "?" and the reason.

SOURCE is one of --elf, --perfmap, --jitdump, --v8log, --kallsyms and --pid.
ADDR is hexadecimal, with or without 0x. TIME is decimal nanoseconds; without it
the latest state answers. With no ADDR, they are read from standard input, a line
each, and each is answered before the next is awaited.

  symreplay lookup --elf ./server 0x4011a6
  symreplay lookup --jitdump jit-4242.dump 7f3a10002040@81250000000
  symreplay lookup --pid 4242 --json < addresses`,
	setup: func(fs *flag.FlagSet) func(context.Context, *shell, []string) error {
		var source lookupSource
		source.declare(fs)
		asJSON := jsonFlag(fs)
		returns := fs.Bool("return", false, "the addresses are return addresses: name the calls before them")
		return func(ctx context.Context, s *shell, args []string) error {
			queries, err := queriesOf(s, args)
			if err != nil {
				return err
			}
			resolver, err := source.open(s, len(args) == 0)
			if err != nil {
				return err
			}
			return answer(ctx, s, resolver, queries, *returns, *asJSON)
		}
	},
}

func queriesOf(s *shell, args []string) (iter.Seq2[symbolize.Query, error], error) {
	if len(args) == 0 {
		return symbolize.ReadQueries("standard input", s.flushingInput()), nil
	}
	for _, arg := range args {
		if _, err := symbolize.ParseQuery(arg); err != nil {
			return nil, usageError(err.Error())
		}
	}
	return func(yield func(symbolize.Query, error) bool) {
		for _, arg := range args {
			if !yield(symbolize.ParseQuery(arg)) {
				return
			}
		}
	}, nil
}

func answer(ctx context.Context, s *shell, r symbolize.Resolver, queries iter.Seq2[symbolize.Query, error], returns, asJSON bool) error {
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
			b = append(appendTextField(append(b[:0], `{"frames":[],"flags":[],"candidates":[]`...), "error", err.Error()), '}')
		default:
			b = appendPrintable(append(b[:0], "error: "...), err.Error())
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
		return appendAnswerJSON(b, at)
	}
	b = appendAnswer(append(appendHex(b, at.Addr), ' '), &at.Result, " <- ")
	if at.Err != nil {
		b = appendPrintable(append(b, ": "...), at.Err.Error())
	}
	return b
}
