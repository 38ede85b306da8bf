package symbolize_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/symbolize"
)

// In this file, first is at 0x460, which is offset 0x440.
const shapesELF = "../elfsym/testdata/symbols/powerpc.so"

func ExampleOpenELF() {
	r, err := symbolize.OpenELF(shapesELF)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = r.Close() }()

	res, _ := r.Lookup(context.Background(), symbolize.Query{Addr: 0x584})
	fmt.Println(res.Frames[0].Function)
	// Output: geo::area(int)
}

func TestELFAnswers(t *testing.T) {
	r, err := symbolize.OpenELF(shapesELF)
	require.NoError(t, err)
	defer func() { assert.NoError(t, r.Close()) }()
	ask := func(r symbolize.Resolver, q symbolize.Query) symbolize.Result {
		res, err := r.Lookup(t.Context(), q)
		require.NoError(t, err)
		return res
	}
	want := symbolize.Result{
		Frames: []symbolize.Frame{{Function: "first", Symbol: "first", Start: 0x460}},
		Origin: symbolize.OriginNative, Module: shapesELF, Offset: 0x45f,
	}
	assert.Equal(t, want, ask(r, symbolize.Query{Addr: 0x480, Return: true}))
	want.Frames[0].Start = 0x440
	assert.Equal(t, want, ask(r.Offsets(), symbolize.Query{Addr: 0x460, Return: true}))

	miss := ask(r, symbolize.Query{Addr: 0x480})
	assert.Equal(t, symbolize.ReasonGap, miss.Reason)
	assert.Equal(t, "between first and local_one", miss.Region)
	assert.Equal(t, symbolize.FlagSizeInferred, ask(r, symbolize.Query{Addr: 0x4c0}).Flags)
	assert.Equal(t, symbolize.ReasonUnmapped, ask(r.Offsets(), symbolize.Query{Addr: 1 << 40}).Reason)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = r.Lookup(cancelled, symbolize.Query{Addr: 0x460})
	assert.ErrorIs(t, err, context.Canceled)

	q := symbolize.Query{Addr: 0x460, Buf: make([]symbolize.Frame, 1)}
	assert.Zero(t, testenv.PooledAllocs(100, func() { _, _ = r.Lookup(context.Background(), q) }))
}

func TestELFFindsDebugFileBelowRoot(t *testing.T) {
	root := t.TempDir()
	for from, to := range map[string]string{"id.so": "lib/id.so", "id.debug": "usr/lib/debug/lib/id.debug"} {
		data, err := os.ReadFile("../elfsym/testdata/debugfile/" + from)
		require.NoError(t, err)
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, to)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, to), data, 0o644))
	}
	r, err := symbolize.OpenELF(filepath.Join(root, "lib/id.so"), symbolize.WithRoot(root), symbolize.WithoutLines())
	require.NoError(t, err)
	defer func() { assert.NoError(t, r.Close()) }()
	res, err := r.Lookup(t.Context(), symbolize.Query{Addr: 0x21a})
	require.NoError(t, err)
	assert.Equal(t, []symbolize.Frame{{Function: "hidden", Symbol: "hidden", Start: 0x21a}}, res.Frames)
}
