package unwind_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/testsupport/unwindtest"
	"github.com/symreplay/symreplay/unwind"
)

var armFixtures = []string{"gcc-thumb", "gcc-arm-Os", "gcc-thumb-O0-bare", "gcc-arm-apcs", "clang-thumb-cfi", "clang-arm", "clang-arm-O0"}

// armJITStart is where the fixtures' JIT puts its code.
const armJITStart = 0x20000000

// armView is how much an unwinder is told.
type armView struct {
	stripped bool // no symbols
	perf     bool // no status register
}

var armViews = map[string]armView{"whole": {}, "stripped": {stripped: true}, "perf": {stripped: true, perf: true}}

func armLayout(t testing.TB, set *unwindtest.Set, view armView) unwind.Layout {
	return append(set.Layout(t, !view.stripped), unwind.Code{Start: armJITStart, End: armJITStart + 4096})
}

// armFixture is one of the sets that testdata/arm32/make.sh makes.
type armFixture struct {
	*unwindtest.Set
	layout unwind.Layout
	file   *elffile.File
}

func readARMFixture(t testing.TB, name string, view armView) *armFixture {
	set := unwindtest.Read(t, filepath.Join("testdata/arm32", name))
	file, err := elffile.Parse("prog", set.Modules[0].Data)
	require.NoError(t, err)
	return &armFixture{set, armLayout(t, set, view), file}
}

// exact walks a snapshot, requires the true stack, and returns its methods.
func (f *armFixture) exact(t testing.TB, space unwind.Space, s *unwindtest.Snapshot) (methods []string) {
	var w unwind.Walker
	frames, stop := w.Walk(space, s.Regs(true), s.Stack(), nil)
	require.Equal(t, s.Callers, unwindtest.Addrs(frames[1:]), "from %#x in %s", s.PC, s.Function)
	require.Equal(t, unwind.StopEnd, stop, "the last caller is _start")
	for _, frame := range frames[1:] {
		methods = append(methods, frame.Method.String())
	}
	return methods
}

const armJITPieces, armJITSize = 4, 64

func (f *armFixture) jitBytes(t testing.TB, piece int) []byte {
	rodata, err := f.file.Raw(f.file.Section(".rodata"))
	require.NoError(t, err)
	const entries = 4 * armJITPieces // which end the section
	return rodata[len(rodata)-entries-(armJITPieces-piece)*armJITSize:][:armJITSize]
}

// jitCode returns the pieces of jit.S where runtime.c has put them, with their
// bytes as from a jitdump or without as from a perf map.
func (f *armFixture) jitCode(t testing.TB, withBytes bool) (layout unwind.Layout) {
	for i := range armJITPieces {
		start := uint64(armJITStart + armJITSize*i)
		piece := unwind.Code{Start: start, End: start + armJITSize, Bias: start, JIT: true}
		if withBytes {
			piece.Table = unwind.NewJITTable(unwind.ARM, f.jitBytes(t, i), nil)
		}
		layout = append(layout, piece)
	}
	return append(layout, f.layout...)
}

func TestARMEveryInstruction(t *testing.T) {
	for _, name := range armFixtures {
		for viewName, view := range armViews {
			f := readARMFixture(t, name, view)
			space := f.jitCode(t, true)
			var w unwind.Walker
			for _, s := range f.Snapshots {
				frames, stop := w.Walk(space, s.Regs(!view.perf), s.Stack(), nil)
				exact, invented := s.Judge(frames, space)
				// Without cpsr, hand-written code that changes mode can be a toss-up.
				excused := view.perf && !invented && s.Function == "by_hand_thumb"
				assert.True(t, exact && stop == unwind.StopEnd || excused,
					"%s, %s, %s: got %x and %v, want %x", name, viewName, s.Function, unwindtest.Addrs(frames), stop, s.Callers)
			}
		}
	}
}

// sig_frame is "push; sub sp; ...; add sp; pop". Its entry is right in between.
func TestARMPrologueAndEpilogue(t *testing.T) {
	for _, name := range []string{"gcc-thumb", "gcc-arm-Os"} {
		f := readARMFixture(t, name, armView{stripped: true})
		all := f.In(t, "sig_frame")
		entrySP, bodySP := all[0].SP, all[len(all)/2].SP
		var partial int
		for _, s := range all {
			want := "exidx"
			if s.SP != bodySP {
				want = "code"
			}
			if s.SP != bodySP && s.SP != entrySP {
				partial++
			}
			assert.Equal(t, want, f.exact(t, f.layout, s)[0], "%s at %#x", name, s.PC)
		}
		assert.NotEqual(t, entrySP, bodySP)
		if name == "gcc-thumb" {
			assert.GreaterOrEqual(t, partial, 2, "mid-prologue and mid-epilogue")
		}
	}
}

func TestARMSecondFunctionOfMergedEntry(t *testing.T) {
	f := readARMFixture(t, "gcc-thumb", armView{stripped: true})
	first, second := f.In(t, "twin1"), f.In(t, "twin2")
	index := f.file.Segment(elf.PT_ARM_EXIDX)
	for off := uint64(0); off < index.FileSize; off += 8 {
		start := unwindtest.Word(int64(index.Addr+off) + int64(int32(binary.LittleEndian.Uint32(f.file.At(index.Addr+off))<<1)>>1))
		require.False(t, start > first[0].PC && start <= second[0].PC, "the linker did not merge the entries")
	}
	assert.Equal(t, "code", f.exact(t, f.layout, second[0])[0])
	for _, s := range second[1:] {
		assert.Equal(t, "exidx", f.exact(t, f.layout, s)[0])
	}
}

func TestARMEpilogueThatClangsCFIOmits(t *testing.T) {
	f := readARMFixture(t, "clang-thumb-cfi", armView{})
	all := f.In(t, "sig_frame")
	assert.Equal(t, "cfi", f.exact(t, f.layout, all[0])[0])
	assert.Equal(t, "code", f.exact(t, f.layout, all[len(all)-1])[0])
}

func TestARMReturnIntoAnonymousMemory(t *testing.T) {
	for _, name := range armFixtures {
		f := readARMFixture(t, name, armView{stripped: true})
		for _, c := range []struct {
			space  unwind.Layout
			method string
		}{{f.layout, "fp"}, {f.jitCode(t, false), "fp"}, {f.jitCode(t, true), "code"}} {
			for _, callback := range []string{"from_jit0", "from_jit1", "from_jit2", "from_jit3"} {
				for _, s := range f.In(t, callback) {
					assert.Equal(t, c.method, f.exact(t, c.space, s)[1], "%s: %s", name, callback)
				}
			}
		}
	}
}

func TestARMJITUnwindingRecord(t *testing.T) {
	// The first piece's frame at its call: CFA fp+8, lr at CFA-4, fp at CFA-8.
	ehFrame := []byte{
		16, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x7c, 14, 1, 0x1b, 0x0c, 13, 0,
		20, 0, 0, 0, 24, 0, 0, 0, 0xa4, 0xff, 0xff, 0xff, 64, 0, 0, 0, 0, 0x0c, 11, 8, 0x8e, 1, 0x8b, 2,
		0, 0, 0, 0,
	}
	f := readARMFixture(t, "gcc-thumb", armView{})
	space := f.jitCode(t, false)
	space[0].Table = unwind.NewJITTable(unwind.ARM, f.jitBytes(t, 0), ehFrame)
	for _, s := range f.In(t, "from_jit0") {
		assert.Equal(t, []string{"cfi", "exidx"}, f.exact(t, space, s)[1:3])
	}
}

func TestARMSampleInUnseenJITCode(t *testing.T) {
	const afterAPCSPush = armJITStart + 0x88 // pc was pushed too, so sp is unknown
	for _, name := range armFixtures {
		f := readARMFixture(t, name, armView{})
		for _, space := range []unwind.Layout{f.layout, f.jitCode(t, false)} {
			var w unwind.Walker
			for _, s := range f.Snapshots {
				if s.PC >= armJITStart {
					frames, _ := w.Walk(space, s.Regs(true), s.Stack(), nil)
					exact, invented := s.Judge(frames, space)
					assert.True(t, exact || !invented && s.PC == afterAPCSPush, "%s: got %x, want %x", name, unwindtest.Addrs(frames), s.Callers)
				}
			}
		}
	}
}

func TestARMReturnIntoUnmappedMemory(t *testing.T) {
	f := readARMFixture(t, "gcc-thumb", armView{})
	s := f.In(t, "from_jit0")[1]
	var w unwind.Walker
	frames, stop := w.Walk(f.layout[:1], s.Regs(true), s.Stack(), nil)
	assert.Equal(t, []unwindtest.Word{s.PC, s.Callers[0]}, unwindtest.Addrs(frames), "what a table gives for sure is kept")
	assert.Equal(t, unwind.StopUnmapped, stop)
}

func TestARMSignals(t *testing.T) {
	f := readARMFixture(t, "gcc-thumb", armView{stripped: true})
	var w unwind.Walker
	trampolines := map[unwindtest.Word]bool{}
	for _, s := range f.In(t, "handler") {
		frames, _ := w.Walk(f.layout, s.Regs(true), s.Stack(), nil)
		require.Equal(t, s.Callers, unwindtest.Addrs(frames[1:]))
		assert.False(t, frames[1].Return, "no call precedes a trampoline")
		assert.Equal(t, unwind.Frame{Addr: uint64(s.Callers[1]), Method: unwind.MethodSignal}, frames[2])
		trampolines[s.Callers[0]] = true

		// The same, as if the trampoline were in the kernel's page.
		page := uint64(s.Callers[0])
		frames, _ = w.Walk(append(unwind.Layout{{Start: page - 1, End: page + 4}}, f.layout...), s.Regs(true), s.Stack(), nil)
		assert.Equal(t, s.Callers, unwindtest.Addrs(frames[1:]))
	}
	assert.Len(t, trampolines, 2, "with a siginfo and without")
}

func TestARMStackCutAtEveryLength(t *testing.T) {
	for _, name := range []string{"gcc-thumb", "gcc-thumb-O0-bare"} {
		f := readARMFixture(t, name, armView{})
		var w unwind.Walker
		for _, function := range []string{"handler", "from_jit1", "varargs"} {
			all := f.In(t, function)
			s := all[len(all)/2]
			for s.Data = s.Data[:len(s.Data)-1]; len(s.Data) > 0; s.Data = s.Data[:len(s.Data)-1] {
				frames, stop := w.Walk(f.layout, s.Regs(true), s.Stack(), nil)
				require.Equal(t, s.Callers[:len(frames)-1], append([]unwindtest.Word{}, unwindtest.Addrs(frames[1:])...))
				require.Equal(t, unwind.StopStackCut, stop, "%s: %s cut at %d", name, function, len(s.Data))
			}
		}
	}
}

func TestARMGuessIsChecked(t *testing.T) {
	f := readARMFixture(t, "gcc-thumb-O0-bare", armView{})
	all := f.In(t, "leaf")
	s := all[len(all)/2]
	slot := bytes.Index(s.Data, binary.LittleEndian.AppendUint32(nil, uint32(s.Callers[1]|1)))
	for why, address := range map[string]unwindtest.Word{
		"not code":                  0x7000001,
		"no call before it":         s.PC | 1,
		"after a call of elsewhere": s.Callers[2] | 1,
	} {
		binary.LittleEndian.PutUint32(s.Data[slot:], uint32(address))
		var w unwind.Walker
		frames, stop := w.Walk(f.layout, s.Regs(true), s.Stack(), nil)
		assert.Equal(t, []unwindtest.Word{s.PC, s.Callers[0]}, unwindtest.Addrs(frames), why)
		assert.Equal(t, unwind.StopNoInfo, stop, why)
	}
}

func TestARMDamagedEntry(t *testing.T) {
	f := readARMFixture(t, "gcc-thumb", armView{})
	index := f.file.Segment(elf.PT_ARM_EXIDX)
	for off := index.Offset; off < index.Offset+index.FileSize; off += 8 {
		binary.LittleEndian.PutUint32(f.file.Bytes[off+4:], 0x80ffb0b0)
	}
	table, err := unwind.NewTable("prog", f.file.Bytes)
	require.NoError(t, err)
	f.layout[0].Table = table
	s := f.In(t, "leaf")[0]
	var w unwind.Walker
	frames, stop := w.Walk(f.layout, s.Regs(true), s.Stack(), nil)
	assert.Equal(t, []unwindtest.Word{s.PC, s.Callers[0]}, unwindtest.Addrs(frames))
	assert.Equal(t, unwind.StopBadInfo, stop)
	assert.Regexp(t, `^prog: \.ARM\.exidx\+0x\w+: opcode 0xff at byte 0: it is reserved$`, w.Err())
}

func TestARMGarbageEndsTheWalk(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range armFixtures {
		f := readARMFixture(t, name, armView{})
		var w unwind.Walker
		for _, s := range f.Snapshots {
			pool := slices.Concat(s.Values, s.Callers, []unwindtest.Word{s.SP + 8, s.Callers[0] | 1, 0xffffffff})
			for range 3 {
				s.Values[random.IntN(16)] = pool[random.IntN(len(pool))]
				if len(s.Data) > 0 {
					binary.LittleEndian.PutUint32(s.Data[4*random.IntN(len(s.Data)/4):], uint32(pool[random.IntN(len(pool))]))
				}
			}
			frames, stop := w.Walk(f.layout, s.Regs(random.IntN(2) == 0), s.Stack(), nil)
			require.NotZero(t, stop)
			require.Less(t, len(frames), len(s.Data)/4+8)
		}
	}
}

// walkAll returns a function that walks every snapshot and counts the steps.
func (f *armFixture) walkAll(w *unwind.Walker) func() int {
	var space unwind.Space = f.layout
	var regs []*unwind.Regs
	for _, s := range f.Snapshots {
		regs = append(regs, s.Regs(true))
	}
	var frames []unwind.Frame
	return func() (steps int) {
		for i := range f.Snapshots {
			frames, _ = w.Walk(space, regs[i], f.Snapshots[i].Stack(), frames)
			steps += len(frames)
		}
		return steps
	}
}

func TestARMWarmWalkAllocatesNothing(t *testing.T) {
	for _, name := range armFixtures {
		f := readARMFixture(t, name, armView{})
		var space unwind.Space = f.layout
		var w unwind.Walker
		var frames []unwind.Frame
		for i := 0; i < len(f.Snapshots); i += 7 {
			s := f.Snapshots[i]
			regs := s.Regs(i%2 == 0)
			assert.Zero(t, testing.AllocsPerRun(10, func() { frames, _ = w.Walk(space, regs, s.Stack(), frames) }), "%s at %#x", name, s.PC)
		}
	}
}

func BenchmarkARMStep(b *testing.B) {
	for name, fixture := range map[string]string{"exidx": "gcc-thumb", "no-tables": "gcc-thumb-O0-bare"} {
		for _, cache := range []string{"warm", "cold"} {
			b.Run(name+"/"+cache, func(b *testing.B) {
				var w unwind.Walker
				walk, steps := readARMFixture(b, fixture, armView{}).walkAll(&w), 0
				for walk(); b.Loop(); steps += walk() {
					if cache == "cold" {
						w = unwind.Walker{}
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(steps), "ns/step")
			})
		}
	}
}

func FuzzARMWalk(f *testing.F) {
	fixture := readARMFixture(f, "gcc-thumb", armView{})
	code := fixture.layout[0]
	for i := 0; i < len(fixture.Snapshots); i += 97 {
		s := fixture.Snapshots[i]
		f.Add(fixture.file.Bytes, s.Data, uint32(s.PC)|uint32(i&1), uint32(s.SP), uint32(s.Values[14]), uint32(s.Values[11]))
	}
	f.Fuzz(func(t *testing.T, file, stack []byte, pc, sp, lr, fp uint32) {
		table, err := unwind.NewTable("prog", file)
		if err != nil {
			return
		}
		regs := unwind.Regs{Arch: unwind.ARM}
		for n, v := range map[int]uint32{7: fp, 11: fp, 13: sp, 14: lr, 15: pc} {
			regs.Set(n, uint64(v))
		}
		var w unwind.Walker
		space := unwind.Layout{table.MappedAt(code.Start, code.End, 0), fixture.layout[1]}
		_, stop := w.Walk(space, &regs, unwind.Stack{Addr: uint64(sp), Data: stack}, nil)
		require.NotZero(t, stop)
		require.Equal(t, stop == unwind.StopBadInfo, w.Err() != nil)
	})
}
