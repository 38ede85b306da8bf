package pprof

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/symbolize"
)

// listed is a recording of the samples in a list.
type listed struct {
	symbolize.Recording
	samples []symbolize.Sample
}

func (r *listed) Next(context.Context) (*symbolize.Sample, error) {
	if len(r.samples) == 0 {
		return nil, io.EOF
	}
	s := &r.samples[0]
	r.samples = r.samples[1:]
	return s, nil
}

func TestWritePerfScript(t *testing.T) {
	stack := []symbolize.Location{
		{Addr: 0x10, Result: symbolize.Result{Module: "/my app (deleted)", Flags: symbolize.FlagSizeInferred, Frames: []symbolize.Frame{
			{Function: "(anonymous namespace)::get()", Inlined: true}, {Function: "two\nlines"},
		}}},
		{Addr: 0x20, Result: symbolize.Result{Reason: symbolize.ReasonNoJITMap}},
	}
	var out strings.Builder
	require.NoError(t, WritePerfScript(t.Context(), &out, &listed{samples: []symbolize.Sample{
		{PID: 1, TID: 2, Thread: "pool 3", Time: 5_000_000_007, Event: "cycles:u", Period: 99, Stack: stack},
		{Thread: "#", Count: 2, Period: 8},
	}}, symbolize.TiersAsNamed))
	assert.Equal(t, `pool_3 1/2 5.000000007: 99 cycles:u:
	10 {anonymous namespace}::get() [size-inferred] (inlined)
	10 two\nlines [size-inferred] (/my_app__deleted_)
	20 [no-jit-map] ([unknown])

_# 0/0 5.001000007: 4 samples:
	0 [unmapped] ([unknown])

_# 0/0 5.002000007: 4 samples:
	0 [unmapped] ([unknown])

`, out.String())

	err := WritePerfScript(t.Context(), io.Discard, &listed{samples: []symbolize.Sample{{Count: 1 << 40}}}, symbolize.TiersAsNamed)
	assert.ErrorContains(t, err, "write folded stacks")
}
