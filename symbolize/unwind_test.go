package symbolize

import (
	"bytes"
	"context"
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/internal/testsupport/unwindtest"
	"github.com/symreplay/symreplay/unwind"
)

const fixtureJIT = 0x20000000

// unwindFixture is a process that maps a traced program at time 10, and its JIT's
// memory at time 20.
type unwindFixture struct {
	*Process
	set  *unwindtest.Set
	path string
}

func newUnwindFixture(t testing.TB, name string, opts ...Option) *unwindFixture {
	f := &unwindFixture{set: unwindtest.Read(t, "../unwind/testdata/"+name), path: filepath.Join(t.TempDir(), "prog")}
	m := f.set.Modules[0]
	require.NoError(t, os.WriteFile(f.path, m.Data, 0o600))
	f.Process = NewProcess(testFiles(t, NewLocalFinder(""), opts...))
	f.Map(10, Mapping{Start: uint64(m.Start), End: uint64(m.End), Offset: uint64(m.Offset), File: FileID{Path: f.path}})
	f.Map(20, Mapping{Start: fixtureJIT, End: fixtureJIT + 4096})
	return f
}

func (f *unwindFixture) callers(t testing.TB, at Time, s *unwindtest.Snapshot) ([]unwindtest.Word, unwind.Stop) {
	frames, stop, err := f.Unwind(t.Context(), at, s.Regs(true), s.Stack(), nil)
	require.NoError(t, err)
	require.EqualValues(t, s.PC, frames[0].Addr)
	return unwindtest.Addrs(frames[1:]), stop
}

func TestUnwindGoesByTheMappingsAtItsTime(t *testing.T) {
	for _, name := range []string{"cpu64/amd64-gcc", "cpu64/arm64-clang-pac", "arm32/gcc-thumb"} {
		f := newUnwindFixture(t, name)
		f.Unmap(30, fixtureJIT, fixtureJIT+4096)
		s := f.set.In(t, "from_jit0")[2]
		for at, want := range map[Time]int{5: 0, 15: 1, 25: len(s.Callers), 35: 1} {
			got, stop := f.callers(t, at, s)
			assert.ElementsMatch(t, s.Callers[:want], got, "%s at %d", name, at)
			assert.Equal(t, at != 25, stop == unwind.StopUnmapped, "%s at %d: %v", name, at, stop)
		}
	}
}

// framelessJIT has code without a frame pointer from time 30 on.
type framelessJIT struct {
	Resolver
	table *unwind.Table
}

func (j framelessJIT) CodeAt(addr uint64, t Time) (unwind.Code, bool) {
	const start = fixtureJIT + 128
	return unwind.Code{Start: start, End: start + 64, Bias: start, JIT: true, Table: j.table}, t >= 30 && addr-start < 64
}

func newFramelessJIT() framelessJIT {
	code := []byte{0x48, 0x83, 0xec, 8, 0xff, 0xd6, 0x48, 0x83, 0xc4, 8, 0xc3}
	return framelessJIT{missing(ReasonNotInJITMap), unwind.NewJITTable(unwind.AMD64, code, nil)}
}

func TestUnwindAsksTheJITAboutItsTime(t *testing.T) {
	f := newUnwindFixture(t, "cpu64/amd64-gcc")
	f.AddJIT(newFramelessJIT())
	s := f.set.In(t, "from_jit2")[1]
	got, stop := f.callers(t, 25, s)
	assert.Equal(t, s.Callers[:1], got)
	assert.Equal(t, unwind.StopNoInfo, stop)
	got, stop = f.callers(t, 35, s)
	assert.Equal(t, s.Callers, got)
	assert.Equal(t, unwind.StopEnd, stop)
}

func TestUnwindWarnsOnceOfADamagedTable(t *testing.T) {
	var warnings []error
	f := newUnwindFixture(t, "cpu64/amd64-gcc", WithWarnings(func(err error) { warnings = append(warnings, err) }))
	data := f.set.Modules[0].Data
	file, err := elf.NewFile(bytes.NewReader(data))
	require.NoError(t, err)
	data[file.Section(".eh_frame").Offset+17] = 0x3f // the CIE's first instruction
	require.NoError(t, os.WriteFile(f.path, data, 0o600))
	for _, s := range f.set.In(t, "twin1") {
		_, stop := f.callers(t, 0, s)
		assert.Equal(t, unwind.StopBadInfo, stop)
	}
	require.Len(t, warnings, 1)
	assert.ErrorContains(t, warnings[0], f.path+": .eh_frame, offset 0x12: unknown opcode")
}

func TestUnwindSurvivesAFileThatIsTruncatedInUse(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be truncated")
	}
	f := newUnwindFixture(t, "cpu64/amd64-gcc")
	_, stop := f.callers(t, 0, f.set.In(t, "twin1")[0])
	require.Equal(t, unwind.StopEnd, stop)
	require.NoError(t, os.Truncate(f.path, 0))
	got, stop := f.callers(t, 0, f.set.In(t, "varargs")[3])
	assert.Empty(t, got)
	assert.NotEqual(t, unwind.StopEnd, stop)
}

func TestUnwindCancelled(t *testing.T) {
	f := newUnwindFixture(t, "cpu64/amd64-gcc")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := f.set.Snapshots[0]
	_, _, err := f.Unwind(ctx, 0, s.Regs(true), s.Stack(), nil)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestUnwindConcurrently(t *testing.T) {
	f := newUnwindFixture(t, "cpu64/arm64-gcc-Os", WithBudget(1))
	var wg sync.WaitGroup
	for _, function := range []string{"shapes", "handler", "by_hand", "from_jit0"} {
		snapshots := f.set.In(t, function)
		wg.Go(func() {
			for _, s := range snapshots {
				got, _ := f.callers(t, 0, s)
				assert.Equal(t, s.Callers, got)
			}
		})
	}
	wg.Wait()
}

func TestWarmUnwindAllocatesNothing(t *testing.T) {
	f := newUnwindFixture(t, "cpu64/amd64-gcc")
	f.AddJIT(newFramelessJIT())
	s, ctx, buf := f.set.In(t, "from_jit2")[1], t.Context(), make([]unwind.Frame, 16)
	regs := s.Regs(true)
	assert.Zero(t, testenv.PooledAllocs(10, func() { _, _, _ = f.Unwind(ctx, 35, regs, s.Stack(), buf) }))
}
