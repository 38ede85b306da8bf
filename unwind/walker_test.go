package unwind_test

import (
	"bytes"
	"debug/elf"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/unwindtest"
	"github.com/symreplay/symreplay/unwind"
)

func TestStackCutAtEveryLength(t *testing.T) {
	for _, name := range sets {
		set := set64(t, name)
		layout := withJITDump(t, set)
		var w unwind.Walker
		for _, function := range []string{"handler", "from_jit1", "by_hand", "varargs"} {
			s := set.In(t, function)[3]
			for n := range len(s.Data) {
				frames, stop := w.Walk(layout, s.Regs(true), unwind.Stack{Addr: uint64(s.SP), Data: s.Data[:n]}, nil)
				exact, invented := s.Judge(frames, layout)
				require.False(t, invented, "%s, %s, %d bytes", name, function, n)
				require.True(t, exact || stop == unwind.StopStackCut, "%s, %s, %d bytes: %v", name, function, n, stop)
			}
		}
	}
}

// memoryAt is a Stack.Rest.
type memoryAt unwind.Stack

func (m memoryAt) ReadAt(p []byte, addr int64) (int, error) {
	return bytes.NewReader(m.Data).ReadAt(p, addr-int64(m.Addr))
}

func TestMemoryBeyondTheCopy(t *testing.T) {
	set := set64(t, "amd64-gcc")
	s := set.In(t, "handler")[0]
	stack := unwind.Stack{Addr: uint64(s.SP), Data: s.Data[:12], Rest: memoryAt(s.Stack())}
	frames, _ := new(unwind.Walker).Walk(set.Layout(t, true), s.Regs(true), stack, nil)
	assert.Equal(t, s.Callers, unwindtest.Addrs(frames[1:]))
}

func TestBigEndianStack(t *testing.T) {
	set := set64(t, "arm64-gcc-Os")
	s := set.In(t, "handler")[2]
	stack := unwind.Stack{Addr: uint64(s.SP), Data: bytes.Clone(s.Data), BigEndian: true}
	for word := range slices.Chunk(stack.Data, 8) {
		slices.Reverse(word)
	}
	frames, _ := new(unwind.Walker).Walk(set.Layout(t, true), s.Regs(true), stack, nil)
	assert.Equal(t, s.Callers, unwindtest.Addrs(frames[1:]))
}

func TestDepth(t *testing.T) {
	set := set64(t, "amd64-gcc")
	s, layout := set.In(t, "leaf")[0], set.Layout(t, true)
	var w unwind.Walker
	for _, w.MaxFrames = range []int{2, 2, 3, 1} {
		frames, stop := w.Walk(layout, s.Regs(true), s.Stack(), nil)
		assert.Len(t, frames, w.MaxFrames)
		assert.Equal(t, unwind.StopDepth, stop)
	}
	w.MaxFrames = 1 + len(s.Callers)
	_, stop := w.Walk(layout, s.Regs(true), s.Stack(), nil)
	assert.Equal(t, unwind.StopEnd, stop, "a stack that just fits is whole")
}

func TestLoopOfFramePointers(t *testing.T) {
	set := set64(t, "amd64-gcc-O0")
	body := uint64(set.In(t, "twin1")[0].Callers[0])
	regs, stack := words(unwind.AMD64, body, stackAddr, body)
	regs.Set(6, stackAddr)
	frames, stop := new(unwind.Walker).Walk(set.Layout(t, true), regs, stack, nil)
	assert.Len(t, frames, 2)
	assert.Equal(t, unwind.StopNoProgress, stop)
}

func TestMissingRegisters(t *testing.T) {
	set := set64(t, "amd64-gcc-O0")
	var w unwind.Walker
	frames, stop := w.Walk(unwind.Layout{}, &unwind.Regs{}, unwind.Stack{}, nil)
	assert.Empty(t, frames)
	assert.Equal(t, unwind.StopBadInfo, stop)

	regs, stack := words(unwind.AMD64, uint64(set.In(t, "twin1")[4].PC)) // rbp is the base
	frames, stop = w.Walk(set.Layout(t, true), regs, stack, nil)
	assert.Len(t, frames, 1)
	assert.Equal(t, unwind.StopBadInfo, stop)
	assert.ErrorContains(t, w.Err(), "needs a register")
}

func TestDamagedTableKeepsTheFramesBeforeIt(t *testing.T) {
	set := set64(t, "amd64-gcc")
	s, data := set.In(t, "by_hand")[0], set.Modules[0].Data
	f, err := elf.NewFile(bytes.NewReader(data))
	require.NoError(t, err)
	data[f.Section(".eh_frame").Offset+17] = 0x3f // the CIE's first instruction
	var w unwind.Walker
	frames, stop := w.Walk(set.Layout(t, true), s.Regs(true), s.Stack(), nil)
	assert.Equal(t, s.Callers[:1], unwindtest.Addrs(frames[1:]))
	assert.Equal(t, unwind.StopBadInfo, stop)
	assert.EqualError(t, w.Err(), "prog: .eh_frame, offset 0x12: unknown opcode 0x3f")
}

func TestNewTableRefuses(t *testing.T) {
	_, err := unwind.NewTable("notes.txt", []byte("some text, long enough to have been a header\n"))
	assert.ErrorContains(t, err, "notes.txt")
	data := set64(t, "amd64-gcc").Modules[0].Data
	data[18] = byte(elf.EM_RISCV)
	_, err = unwind.NewTable("prog", data)
	assert.ErrorContains(t, err, "prog: cannot unwind 64-bit code for EM_RISCV")
}

func TestFileCutAtEveryLength(t *testing.T) {
	for _, name := range []string{"amd64-gcc", "arm64-clang-pac"} {
		set := set64(t, name)
		m, s := set.Modules[0], set.In(t, "handler")[2]
		var w unwind.Walker
		for n := range len(m.Data) {
			if table, err := unwind.NewTable(name, m.Data[:n]); err == nil {
				layout := unwind.Layout{table.MappedAt(uint64(m.Start), uint64(m.End), uint64(m.Offset))}
				frames, stop := w.Walk(layout, s.Regs(true), s.Stack(), nil)
				require.EqualValues(t, s.PC, frames[0].Addr)
				require.NotZero(t, stop)
			}
		}
	}
}

func TestGarbageEndsTheWalk(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, name := range sets {
		set := set64(t, name)
		layout := withJITDump(t, set)
		likely := func() uint64 {
			return [...]uint64{rng.Uint64(), stackAddr + 8*rng.Uint64N(64), uint64(set.Snapshots[rng.IntN(len(set.Snapshots))].PC)}[rng.IntN(3)]
		}
		var w unwind.Walker
		for _, s := range set.Snapshots {
			values := make([]uint64, 128)
			for i := range values {
				values[i] = likely()
			}
			regs, stack := words(set.Arch, uint64(s.PC), values...)
			for n := range len(s.Values) - 2 {
				regs.Set(n, likely())
			}
			frames, stop := w.Walk(layout, regs, stack, nil)
			require.NotZero(t, stop)
			require.Less(t, len(frames), 2*len(values))
		}
	}
}

func TestWarmWalkAllocatesNothing(t *testing.T) {
	for _, name := range sets {
		set := set64(t, name)
		var space unwind.Space = withJITDump(t, set)
		var regs []*unwind.Regs
		for _, s := range set.Snapshots {
			regs = append(regs, s.Regs(true))
		}
		w, buf := new(unwind.Walker), make([]unwind.Frame, 64)
		assert.Zero(t, testing.AllocsPerRun(2, func() {
			for i, s := range set.Snapshots {
				w.Walk(space, regs[i], s.Stack(), buf)
			}
		}), name)
	}
}

// More rules than the cache holds come out the same.
func TestCacheOverflow(t *testing.T) {
	set := set64(t, "amd64-gcc")
	var w unwind.Walker
	for range 100 {
		layout := set.Layout(t, true)
		for _, s := range set.Snapshots {
			if frames, _ := w.Walk(layout, s.Regs(true), s.Stack(), nil); jitPiece(s) < 0 && !slices.Equal(s.Callers, unwindtest.Addrs(frames[1:])) {
				t.Fatalf("at %#x: %v", s.PC, frames)
			}
		}
	}
}

func TestLayoutAnswersOnlyWhereNoEarlierEntryDoes(t *testing.T) {
	layout := unwind.Layout{{Start: 20, End: 30, Bias: 20}, {Start: 10, End: 50}}
	for addr, want := range map[uint64]unwind.Code{15: {Start: 10, End: 20}, 25: layout[0], 30: {Start: 30, End: 50}, 50: {}} {
		got, ok := layout.CodeAt(addr)
		assert.Equal(t, want, got)
		assert.Equal(t, addr != 50, ok)
	}
}

func FuzzWalk64(f *testing.F) {
	for _, name := range sets {
		set := set64(f, name)
		for _, function := range []string{"by_hand", "from_jit1", "sig_alloca"} {
			m, s := set.Modules[0], set.In(f, function)[3]
			f.Add(m.Data, s.Data, uint64(m.Start), uint64(s.PC), uint64(s.SP))
		}
	}
	w := unwind.Walker{MaxFrames: 100}
	f.Fuzz(func(t *testing.T, file, stack []byte, start, pc, sp uint64) {
		table, err := unwind.NewTable("fuzz", file)
		if err != nil {
			return
		}
		jit := unwind.NewJITTable(0, stack, stack[len(stack)/2:])
		layout := unwind.Layout{
			table.MappedAt(start, start+0x3000, 0),
			{Start: jitStart, End: jitStart + 4096, Bias: jitStart, Table: jit, JIT: true},
			{End: jitStart},
		}
		regs := unwind.Regs{Arch: table.Arch()}
		for n := range 32 {
			regs.Set(n, sp)
		}
		regs.SetPC(pc)
		frames, stop := w.Walk(layout, &regs, unwind.Stack{Addr: sp, Data: stack}, nil)
		require.NotEmpty(t, frames)
		require.NotZero(t, stop)
		require.Equal(t, stop == unwind.StopBadInfo, w.Err() != nil)
	})
}
