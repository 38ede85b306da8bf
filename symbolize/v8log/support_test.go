package v8log

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/symbolize"
)

const (
	node8  = "v8-version,6,2,414,50,0\n"
	node10 = "v8-version,6,8,275,32,-node.51,0\n"
	node20 = "v8-version,11,3,244,8,-node.38,0\n"
)

// replay is a log that has been read to its end.
type replay struct {
	*Reader
	samples  []symbolize.Sample
	warnings []string
}

// read finds no binaries, unless opts give another root.
func read(t testing.TB, text string, opts ...symbolize.Option) *replay {
	t.Helper()
	r := new(replay)
	warn := symbolize.WithWarnings(func(err error) { r.warnings = append(r.warnings, err.Error()) })
	var err error
	r.Reader, err = NewReader("test.log", strings.NewReader(text), append([]symbolize.Option{warn, symbolize.WithRoot("testdata")}, opts...)...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.Close()) })
	r.samples = drain(t, r.Reader)
	return r
}

func drain(t testing.TB, r *Reader) (samples []symbolize.Sample) {
	for {
		s, err := r.Next(t.Context())
		if err == io.EOF {
			return samples
		}
		require.NoError(t, err)
		kept := *s
		kept.Stack = slices.Clone(s.Stack)
		for i := range kept.Stack {
			kept.Stack[i].Frames = slices.Clone(kept.Stack[i].Frames)
		}
		samples = append(samples, kept)
	}
}

// brief gives "name", "name flags" or "!reason".
func brief(r symbolize.Result) string {
	if len(r.Frames) == 0 {
		return "!" + string(r.Reason)
	}
	return strings.TrimSpace(r.Frames[len(r.Frames)-1].Function + " " + r.Flags.String())
}

// stacks gives each tick as its briefs, joined by " < ".
func (r *replay) stacks() (all []string) {
	for _, s := range r.samples {
		var names []string
		for _, at := range s.Stack {
			names = append(names, brief(at.Result))
		}
		all = append(all, strings.Join(names, " < "))
	}
	return all
}

func (r *replay) notes() string { return strings.Join(r.Summary().Notes, "\n") }

// log writes a log, a line each microsecond.
type log struct {
	strings.Builder
	now int
}

func newLog(header string) *log {
	l := new(log)
	l.WriteString(header)
	return l
}

func (l *log) linef(format string, args ...any) *log {
	fmt.Fprintf(l, format+"\n", args...)
	l.now++
	return l
}

func (l *log) function(addr, size uint64, name string) *log {
	return l.linef("code-creation,JS,13,%d,%#x,%d,%s app.js:1:1,0x10,*", l.now, addr, size, name)
}

func (l *log) bytecode(addr, size uint64, name string) *log {
	return l.linef("code-creation,JS,10,%d,%#x,%d,%s app.js:1:1,0x10,~", l.now, addr, size, name)
}

func (l *log) move(from, to uint64) *log { return l.linef("code-move,%#x,%#x", from, to) }

func (l *log) tick(pc uint64, callers ...uint64) *log { return l.tickIn(stateJS, pc, callers...) }

func (l *log) tickIn(state int, pc uint64, callers ...uint64) *log {
	fmt.Fprintf(l, "tick,%#x,%d,0,0x0,%d", pc, l.now, state)
	for _, addr := range callers {
		fmt.Fprintf(l, ",%#x", addr)
	}
	return l.linef("")
}
