package pprof

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/function"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/symbolize"
)

// maxRepeats bounds the samples that are written again for a Count above 1. A
// heap profile counts objects, by the billion.
const maxRepeats = 4 << 20

// WritePerfScript writes the rest of a recording as perf script would print it,
// which speedscope, the Firefox Profiler and FlameGraph import. Names are those of
// [Profile.WriteFolded], but the first of several namesakes keeps its plain name. It streams, and does not close the recording.
//
// The form has one sample to an entry and a time on each. So a sample is written
// Count times, and those without a time are put one millisecond apart.
func WritePerfScript(ctx context.Context, w io.Writer, rec symbolize.Recording, tiers symbolize.Tiers) error {
	out := bufio.NewWriterSize(w, 64<<10)
	var header, stack []byte
	var now symbolize.Time
	frames := scriptFrames{names: streamedNames{table: function.Table{Tiers: tiers}}}
	for repeats := int64(0); ; {
		s, err := rec.Next(ctx)
		if errors.Is(err, io.EOF) {
			return out.Flush()
		}
		if err != nil {
			return err
		}
		n := max(s.Count, 1)
		if n-1 > maxRepeats-repeats {
			return fmt.Errorf("perf script's form has an entry for each sample, and the profile exceeds the limit of %s merged ones; write folded stacks", text.Count(maxRepeats))
		}
		repeats += n - 1
		stack = frames.appendStack(stack[:0], s)
		for range n {
			now = cmp.Or(s.Time, now+symbolize.Time(time.Millisecond))
			header = appendScriptHeader(header[:0], s, now, max(s.Period/n, 1))
			_, _ = out.Write(header) // the error is kept for the next call
			if _, err := out.Write(stack); err != nil {
				return err
			}
		}
	}
}

// appendScriptHeader appends "comm pid/tid seconds: period event:".
func appendScriptHeader(b []byte, s *symbolize.Sample, t symbolize.Time, period int64) []byte {
	// Importers take the first number for the pid, a leading # for a comment, and
	// speedscope wants two characters.
	thread := cmp.Or(scriptWord(s.Thread), "thread")
	if len(thread) < 2 || thread[0] == '#' {
		b = append(b, '_')
	}
	return fmt.Appendf(b, "%s %d/%d %d.%09d: %d %s:\n", thread, max(s.PID, 0), max(s.TID, 0), t/1e9, t%1e9, period, cmp.Or(scriptWord(s.Event), samplesType))
}

// scriptFrames names each distinct address once.
type scriptFrames struct {
	stack sample.Stack
	names streamedNames
	byID  answers.Memo[[]string]
}

// appendStack appends "address function (module)" for each frame, and the empty line
// that ends a sample.
func (sf *scriptFrames) appendStack(b []byte, s *symbolize.Sample) []byte {
	sf.stack.Read(s)
	stack := s.Stack
	if len(stack) == 0 { // viewers drop a sample that has no stack
		stack = make([]symbolize.Location, 1)
	}
	for i := range stack {
		at := &stack[i]
		module := cmp.Or(scriptWord(at.Module), "[unknown]")
		if len(at.Frames) == 0 {
			b = appendScriptFrame(b, at.Addr, missName(&at.Result), module)
			continue
		}
		names, known := sf.byID.At(sf.stack.Brief(i).ID())
		if !known {
			*names = sf.names.of((*names)[:0], &at.Result)
		}
		for j, name := range *names {
			if at.Frames[j].Inlined {
				b = appendScriptFrame(b, at.Addr, name, "inlined")
			} else {
				b = appendScriptFrame(b, at.Addr, name, module)
			}
		}
	}
	return append(b, '\n')
}

func appendScriptFrame(b []byte, addr uint64, name, module string) []byte {
	name = cmp.Or(strings.TrimSpace(name), "[unnamed]")
	// FlameGraph and the Firefox Profiler drop a frame that starts with a
	// parenthesis, as those of C++'s "(anonymous namespace)" do.
	if name[0] == '(' {
		name = "{" + strings.Replace(name[1:], ")", "}", 1)
	}
	b = append(strconv.AppendUint(append(b, '\t'), addr, 16), ' ')
	return append(append(append(append(b, name...), " ("...), module...), ")\n"...)
}

// scriptWord makes one field of s, since the form has no quoting.
func scriptWord(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '\ufeff' || r == '(' || r == ')' {
			return '_'
		}
		return r
	}, text.Printable(s))
}
