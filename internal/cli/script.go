package cli

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"slices"
	"strconv"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

var scriptVerb = verb{
	name:    "script",
	args:    "RECORDING...",
	summary: "print each sample with its stack",
	help: `Prints each sample in time order: its thread, time and event, then its stack,
innermost first. An address without a name shows "?" and the reason.

  symreplay script perf.data
  symreplay script --json --root /mnt/target perf.data | jq .stack[0]`,
	setup: func(fs *flag.FlagSet) func(context.Context, *shell, []string) error {
		var replay replayFlags
		replay.declare(fs)
		var fold foldFlag
		fold.declare(fs, "none")
		asJSON := jsonFlag(fs)
		return func(ctx context.Context, s *shell, args []string) error {
			if len(args) == 0 {
				return usagef("script needs a recording")
			}
			replay.more = append(replay.more, deferStacks)
			rec, err := replay.open(s, args...)
			if err != nil {
				return err
			}
			var printer samplePrinter
			format := printer.appendText
			if *asJSON {
				format = printer.appendJSON
			}
			var pending []byte
			write := func() error {
				_, err := s.out.Write(pending)
				pending = pending[:0]
				return err
			}
			err = eachSample(ctx, fold.apply(rec), func(next *symbolize.Sample) error {
				pending = format(pending, next)
				if len(pending) <= s.out.Size() { // More than that is written without another copy.
					return nil
				}
				return write()
			})
			err = cmp.Or(err, write())
			if err == nil {
				warnOfSummary(s, rec.Summary())
			}
			return err
		}
	},
}

// samplePrinter prints samples in one of the two forms.
type samplePrinter struct {
	printed answers.Memo[printedName]
	stack   sample.Stack
}

// printedName is what follows an address.
type printedName struct {
	text   string
	method unwind.Method // which JSON shows
}

func (p *samplePrinter) appendText(b []byte, s *symbolize.Sample) []byte {
	if s.Thread != "" {
		b = append(appendPrintable(b, s.Thread), ' ')
	}
	if s.PID != 0 || s.TID != 0 {
		b = append(strconv.AppendInt(b, int64(s.PID), 10), '/')
		b = append(strconv.AppendInt(b, int64(s.TID), 10), ' ')
	}
	b = strconv.AppendUint(b, uint64(s.Time/1e9), 10)
	dot := len(b)
	b = strconv.AppendUint(b, uint64(1e9+s.Time%1e9), 10) // nine digits, after a 1
	b[dot] = '.'
	for _, word := range [...]string{s.Event, s.State} {
		if word != "" {
			b = appendPrintable(append(b, ' '), word)
		}
	}
	if s.Count > 1 {
		b = strconv.AppendInt(append(b, " x"...), s.Count, 10)
	}
	p.stack.Read(s)
	for i := range p.stack.Len() {
		b = append(appendHex(append(b, "\n\t"...), p.stack.Brief(i).Addr), ' ')
		b = p.appendName(b, i, appendNameText)
	}
	if s.Stop != 0 && s.Stop != unwind.StopEnd {
		b = append(append(b, "\n\tincomplete: "...), s.Stop.String()...)
	}
	return append(b, "\n\n"...)
}

func (p *samplePrinter) appendJSON(b []byte, s *symbolize.Sample) []byte {
	b = strconv.AppendInt(append(b, `{"pid":`...), int64(s.PID), 10)
	b = strconv.AppendInt(append(b, `,"tid":`...), int64(s.TID), 10)
	b = strconv.AppendUint(append(b, `,"time":`...), uint64(s.Time), 10)
	b = strconv.AppendInt(append(b, `,"count":`...), s.Count, 10)
	b = strconv.AppendInt(append(b, `,"period":`...), s.Period, 10)
	b = text.AppendField(b, "thread", s.Thread)
	b = text.AppendField(b, "event", s.Event)
	b = text.AppendField(b, "state", s.State)
	b = append(b, `,"stack":[`...)
	p.stack.Read(s)
	for i := range p.stack.Len() {
		b = appendHex(append(text.AppendComma(b), `{"addr":"`...), p.stack.Brief(i).Addr)
		b = p.appendName(b, i, appendNameJSON)
	}
	return append(text.AppendField(append(b, ']'), "stop", s.Stop.String()), "}\n"...)
}

// appendName appends what format does for one of p.stack's addresses.
func (p *samplePrinter) appendName(b []byte, i int, format func([]byte, *symbolize.Location) []byte) []byte {
	at := p.stack.Brief(i)
	name, seen := p.printed.At(at.ID())
	if seen && name.text != "" && name.method == at.Method {
		return append(b, name.text...)
	}
	start := len(b)
	b = format(b, p.stack.At(i))
	if !seen { // Half of all addresses never come again.
		*name = printedName{}
	} else if name.text == "" {
		*name = printedName{string(b[start:]), at.Method}
	}
	return b
}

func appendNameText(b []byte, at *symbolize.Location) []byte {
	b = appendAnswer(b, &at.Result, "\n\t\tinlined in ")
	if at.Module != "" {
		b = append(appendPrintable(append(b, " ("...), at.Module), ')')
	}
	return b
}

// appendNameJSON appends an address's object from the quote that ends its first field.
func appendNameJSON(b []byte, at *symbolize.Location) []byte {
	start := len(b)
	b = at.AppendJSON(b)
	return slices.Delete(b, start, start+bytes.Index(b[start:], []byte(`",`)))
}
