package unwind_test

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/elfsym"
	"github.com/symreplay/symreplay/unwind"
)

const armJITStart = 0x20000000

// armWord is a number that JSON holds in hexadecimal.
type armWord uint64

func (w *armWord) UnmarshalText(text []byte) error {
	v, err := strconv.ParseUint(string(text), 0, 32)
	*w = armWord(v)
	return err
}

// armSnapshot is one instruction's registers and stack, and its true callers.
type armSnapshot struct {
	PC, CPSR, SP  armWord
	Regs, Callers []armWord
	Stack         []byte
	Function      string
	Covered       bool
}

// armView is how much an unwinder is told.
type armView struct {
	stripped bool // no symbols
	perf     bool // no status register
}

var armViews = map[string]armView{"whole": {}, "stripped": {stripped: true}, "perf": {stripped: true, perf: true}}

func readARMSnapshots(t testing.TB, folder string) (all []armSnapshot) {
	file, err := os.Open(filepath.Join(folder, "samples.jsonl.gz"))
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	zip, err := gzip.NewReader(file)
	require.NoError(t, err)
	for in := json.NewDecoder(zip); in.More(); {
		var s armSnapshot
		require.NoError(t, in.Decode(&s))
		all = append(all, s)
	}
	require.NotEmpty(t, all)
	return all
}

func readARMLayout(t testing.TB, folder string, view armView) (layout unwind.Layout) {
	var set struct {
		Modules []struct {
			File               string
			Start, End, Offset armWord
		}
	}
	text, err := os.ReadFile(filepath.Join(folder, "set.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &set))
	for _, m := range set.Modules {
		data, err := os.ReadFile(filepath.Join(folder, m.File))
		require.NoError(t, err)
		var opts []unwind.Option
		if !view.stripped {
			symbols, err := elfsym.New(m.File, data, elfsym.WithoutLines())
			require.NoError(t, err)
			opts = append(opts, unwind.WithFunctions(symbols.Bounds))
		}
		table, err := unwind.NewTable(m.File, data, opts...)
		require.NoError(t, err)
		layout = append(layout, table.MappedAt(uint64(m.Start), uint64(m.End), uint64(m.Offset)))
	}
	// The fixtures' JIT puts its code here.
	return append(layout, unwind.Code{Start: armJITStart, End: armJITStart + 4096})
}

func (s *armSnapshot) regs(view armView) *unwind.Regs {
	regs := &unwind.Regs{Arch: unwind.ARM}
	for n, v := range s.Regs {
		regs.Set(n, uint64(v))
	}
	if !view.perf {
		regs.SetCPSR(uint32(s.CPSR))
	}
	return regs
}

func (s *armSnapshot) stack() unwind.Stack { return unwind.Stack{Addr: uint64(s.SP), Data: s.Stack} }

// judge says whether frames has all the true callers, and whether it has a false
// one. A last caller outside the known code may be left out.
func (s *armSnapshot) judge(frames []unwind.Frame, space unwind.Space) (exact, invented bool) {
	got := frames[1:]
	for i := range min(len(got), len(s.Callers)) {
		if got[i].Addr != uint64(s.Callers[i]) {
			return false, true
		}
	}
	needed := len(s.Callers)
	if _, known := space.CodeAt(uint64(s.Callers[needed-1])); !known {
		needed--
	}
	return len(got) >= needed, false
}

func armAddrs(frames []unwind.Frame) (addrs []armWord) {
	for _, f := range frames {
		addrs = append(addrs, armWord(f.Addr))
	}
	return addrs
}
