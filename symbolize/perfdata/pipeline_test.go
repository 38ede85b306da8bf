package perfdata

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/options"
	pt "github.com/symreplay/symreplay/internal/testsupport/perftest"
	"github.com/symreplay/symreplay/symbolize"
)

// transcript lists all that a Reader gives, with each warning in its place. It also
// checks that no LocationID stands for two answers.
func transcript(t *testing.T, open func(...symbolize.Option) (*Reader, error), cores int) (lines []string) {
	r, err := open(symbolize.WithConcurrency(cores), symbolize.WithWarnings(func(err error) { lines = append(lines, "warning: "+err.Error()) }))
	require.NoError(t, err)
	answers := map[symbolize.LocationID]string{}
	for {
		s, err := r.Next(t.Context())
		if err == io.EOF {
			lines = append(lines, fmt.Sprint(r.Summary()))
			require.NoError(t, r.Close())
			return lines
		}
		require.NoError(t, err)
		line := fmt.Appendln(nil, s.PID, s.TID, s.Thread, s.Time, s.State, s.Stop)
		for i, at := range s.Stack {
			answer, err := at.Result.MarshalJSON()
			require.NoError(t, err)
			if old, seen := answers[s.IDs()[i]]; seen && s.IDs()[i] != 0 && old != string(answer) {
				t.Errorf("one ID stands for %s and %s", old, answer)
			}
			answers[s.IDs()[i]] = string(answer)
			line = fmt.Appendln(append(line, answer...), at.Addr, at.Return, at.Method)
		}
		lines = append(lines, string(line))
	}
}

// restless is a recording in which processes, mappings and the kernel's code change
// faster than a batch fills, and which spans far more than the history that is kept.
func restless() []byte {
	const ksymbol, bpf = 17, 0xffffffffc0001000
	r := pt.New()
	for i := range 1500 {
		now, pid := uint64(1+i)*1e8, int32(2+i/7)
		if i%7 == 0 {
			r.Fork(now, 1, pid, pid)
			r.Exec(now, pid, "true")
			r.Exit(now, pid-1, pid-1)
		}
		if i%300 == 0 {
			r.Timed(now, ksymbol, 0, uint64(bpf), uint32(64), uint16(1), uint16(0), fmt.Sprint("bpf_prog_", i))
		}
		if i == 1000 {
			r.Add(60, 0) // of no known type
		}
		r.Mmap(now+1, pid, library(fmt.Sprint("lib", i%5)))
		r.Sample(pt.Sample{PID: pid, TID: pid, Time: now + 1, IP: bpf, InKernel: true, Chain: []uint64{pt.Kernel, bpf, pt.User, 0x1000, 0x1100}})
		r.Mmap(now+1, pid, library("at the same time"))
		r.Round()
	}
	return r.File()
}

func TestOutputDoesNotDependOnTheCores(t *testing.T) {
	for name, open := range map[string]func(...symbolize.Option) (*Reader, error){
		"a JIT": func(opts ...symbolize.Option) (*Reader, error) {
			return Open(demo+"/perf.data.gz", append(opts, symbolize.WithRoot(demo))...)
		},
		"restless": func(opts ...symbolize.Option) (*Reader, error) {
			return NewReader("test.data", bytes.NewReader(restless()), opts...)
		},
	} {
		want := transcript(t, open, 1)
		require.Greater(t, len(want), 4*batchSamples, name)
		if all := strings.Join(want, ""); name == "restless" {
			require.True(t, strings.Contains(all, "bpf_prog_900") && strings.Contains(all, "warning: "))
		}
		for _, cores := range []int{2, 16} {
			assert.Equal(t, want, transcript(t, open, cores), "%s on %d cores", name, cores)
		}
	}
}

func TestAnAddressIsNamedOnceForAllProcesses(t *testing.T) {
	r := pt.New()
	for pid := range int32(3) {
		m := library("cc")
		m.Start += uint64(pid) << 20
		r.Mmap(1, 1+pid, m)
		sampleAt(r, 2, 1+pid, m.Start+8)
	}
	reader := open(t, r.File(), symbolize.WithConcurrency(1))
	ids := map[symbolize.LocationID]int{}
	for range 3 {
		s, err := reader.Next(t.Context())
		require.NoError(t, err)
		assert.Equal(t, s.Stack[0].Addr-8, s.Stack[0].Mapping.Start)
		ids[s.IDs()[0]]++
		s.Stack = append([]symbolize.Location(nil), s.Stack...)
		assert.Nil(t, s.IDs(), "a copy may have been changed")
	}
	assert.Len(t, ids, 1)
	assert.NotContains(t, ids, symbolize.LocationID(0))
}

func TestEndingEarlyLeavesNoGoroutine(t *testing.T) {
	data := restless()
	// A Finder that never answers keeps the batches waiting.
	asked := make(chan struct{}, 1)
	stalled := symbolize.WithFinder(symbolize.FinderFunc(func(ctx context.Context, _ symbolize.FileID, _ symbolize.Kind) (symbolize.Source, error) {
		select {
		case asked <- struct{}{}:
		default:
		}
		<-ctx.Done()
		return symbolize.Source{}, ctx.Err()
	}))
	before := runtime.NumGoroutine()
	settles := func() {
		for wait := time.Millisecond; runtime.NumGoroutine() > before; wait *= 2 {
			require.Less(t, wait, time.Minute, "goroutines are left")
			time.Sleep(wait)
		}
	}

	r := open(t, data, symbolize.WithConcurrency(4))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := r.Next(ctx)
	require.NoError(t, err)
	cancel()
	_, err = r.Next(ctx)
	require.ErrorIs(t, err, context.Canceled)
	settles()
	assert.Len(t, stacks(t, r), 1499, "it goes on where it was")

	r = open(t, data, symbolize.WithConcurrency(4), stalled)
	ctx, cancel = context.WithCancel(t.Context())
	go func() {
		<-asked
		cancel()
	}()
	_, err = r.Next(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, r.Close())
	settles()
	_, err = r.Next(t.Context())
	assert.ErrorIs(t, err, fs.ErrClosed)
}

func TestTheCommandsShortcutsChangeNoReport(t *testing.T) {
	report := func(callers int, shortcuts bool) (*symbolize.Report, symbolize.Remedies) {
		r, err := Open(demo+"/perf.data.gz", symbolize.WithRoot(demo), func(set *options.Set) {
			set.DeferStacks, set.CallersByFunction = shortcuts, shortcuts
		})
		require.NoError(t, err)
		defer r.Close()
		tally := symbolize.Tally{Fold: symbolize.FoldInlined, CallerDepth: callers, ByLine: true, ByModule: true}
		var advisor symbolize.Advisor
		for s, err := r.Next(t.Context()); err != io.EOF; s, err = r.Next(t.Context()) {
			require.NoError(t, err)
			require.Equal(t, shortcuts, s.Stack == nil)
			s.Stack = slices.Clone(s.Stack) // a copy has no IDs
			tally.Add(s)
			advisor.Add(s)
		}
		return tally.Report(), advisor.Remedies(r.Summary())
	}
	for callers := range 3 {
		want, wantRemedies := report(callers, false)
		got, gotRemedies := report(callers, true)
		require.NotEmpty(t, want.Lines)
		assert.EqualExportedValues(t, want, got)
		assert.Equal(t, wantRemedies, gotRemedies)
	}
}
