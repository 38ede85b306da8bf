package unwind_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/unwindtest"
	"github.com/symreplay/symreplay/unwind"
)

var sets = []string{
	"amd64-gcc", "amd64-gcc-O0", "amd64-clang-debugframe", "amd64-gcc-bare",
	"arm64-gcc-Os", "arm64-clang-pac", "arm64-gcc-bare",
	"amd64-gcc-Oz", "arm64-clang-Oz", "arm64-clang-sync", "386-gcc", "386-clang", "386-gcc-bare",
}

// The fixtures' JIT has four pieces of code: two that keep a frame pointer, one
// that calls without, and a leaf.
const jitStart, jitSize, jitPieces, jitPiecesWithFP = 0x20000000, 64, 4, 2

func set64(t testing.TB, name string) *unwindtest.Set {
	if strings.HasPrefix(name, "386") {
		return unwindtest.Read(t, filepath.Join("testdata/x86", name))
	}
	return unwindtest.Read(t, filepath.Join("testdata/cpu64", name))
}

func walk(space unwind.Space, s *unwindtest.Snapshot) ([]unwind.Frame, unwind.Stop) {
	return new(unwind.Walker).Walk(space, s.Regs(true), s.Stack(), nil)
}

// jitPiece returns the piece of JIT code that a snapshot's stack passes through, or -1.
func jitPiece(s *unwindtest.Snapshot) int {
	for _, addr := range append([]unwindtest.Word{s.PC}, s.Callers...) {
		if addr-jitStart < jitPieces*jitSize {
			return int(addr-jitStart) / jitSize
		}
	}
	return -1
}

func symbol(t testing.TB, f *elf.File, name string) elf.Symbol {
	symbols, err := f.Symbols()
	require.NoError(t, err)
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })
	require.GreaterOrEqual(t, i, 0, "no symbol %s", name)
	return symbols[i]
}

func jitText(t testing.TB, set *unwindtest.Set, piece int) []byte {
	f, err := elf.NewFile(bytes.NewReader(set.Modules[0].Data))
	require.NoError(t, err)
	start := symbol(t, f, "jit_start")
	section := f.Sections[start.Section]
	return set.Modules[0].Data[section.Offset+start.Value-section.Addr:][piece*jitSize:][:jitSize]
}

// withJITDump returns the set's code as it is known with a jitdump.
func withJITDump(t testing.TB, set *unwindtest.Set) unwind.Layout {
	layout := set.Layout(t, true)
	for piece := range jitPieces {
		start := uint64(jitStart + piece*jitSize)
		table := unwind.NewJITTable(set.Arch, jitText(t, set, piece), nil)
		layout = append(layout, unwind.Code{Start: start, End: start + jitSize, Bias: start, Table: table, JIT: true})
	}
	return layout
}

func TestEveryInstruction(t *testing.T) {
	for _, name := range sets {
		t.Run(name, func(t *testing.T) {
			set := set64(t, name)
			layout := withJITDump(t, set)
			var w unwind.Walker
			for range 2 { // cold, then from the cache
				for _, s := range set.Snapshots {
					frames, stop := w.Walk(layout, s.Regs(true), s.Stack(), nil)
					assert.Equal(t, s.Callers, unwindtest.Addrs(frames[1:]), "at %#x in %s", s.PC, s.Function)
					assert.Equal(t, unwind.StopEnd, stop, "at %#x in %s", s.PC, s.Function)
				}
			}
		})
	}
}

func TestAWarmWalkEqualsAColdOne(t *testing.T) {
	for _, name := range sets {
		set := set64(t, name)
		layout := withJITDump(t, set)
		var warm unwind.Walker
		for i, s := range set.Snapshots {
			stack := s.Stack()
			if i%3 == 0 {
				stack.Data = stack.Data[:len(stack.Data)*(i%7)/7]
			}
			warm.MaxFrames = i % 5
			cold := unwind.Walker{MaxFrames: warm.MaxFrames}
			want, wantStop := cold.Walk(layout, s.Regs(true), stack, nil)
			got, stop := warm.Walk(layout, s.Regs(true), stack, nil)
			require.Equal(t, want, got, "%s at %#x", name, s.PC)
			require.Equal(t, wantStop, stop, "%s at %#x", name, s.PC)
			require.Equal(t, cold.Regs(), warm.Regs(), "%s at %#x", name, s.PC)
		}
	}
}

func TestMethods(t *testing.T) {
	first := func(set *unwindtest.Set, s *unwindtest.Snapshot) string {
		frames, _ := walk(withJITDump(t, set), s)
		return frames[1].Method.String()
	}
	amd64, arm64, bare := set64(t, "amd64-gcc"), set64(t, "arm64-gcc-Os"), set64(t, "arm64-gcc-bare")
	assert.Equal(t, "cfi", first(amd64, amd64.In(t, "twin1")[0]))
	assert.Equal(t, "cfi", first(amd64, amd64.In(t, "by_hand_realigned")[4]))
	assert.Equal(t, "code", first(amd64, amd64.In(t, "by_hand")[2]))
	assert.Equal(t, "cfi", first(arm64, arm64.In(t, "leaf")[0]))
	assert.Equal(t, "lr", first(bare, bare.In(t, "leaf")[0]))
}

func TestSignalFramesAreNotReturnAddresses(t *testing.T) {
	for _, name := range []string{"amd64-gcc", "arm64-clang-pac", "386-gcc"} {
		set := set64(t, name)
		frames, _ := walk(set.Layout(t, true), set.In(t, "handler")[0])
		assert.False(t, frames[1].Return, "the trampoline")
		assert.Equal(t, unwind.Frame{Addr: frames[2].Addr, Method: unwind.MethodSignal}, frames[2])
		assert.True(t, frames[3].Return)
	}
}

func TestSignalFrameWithoutTheVDSO(t *testing.T) {
	for _, name := range []string{"arm64-gcc-Os", "386-gcc"} {
		set := set64(t, name)
		for _, s := range set.In(t, "handler") {
			trampoline := uint64(s.Callers[0])
			layout := append(unwind.Layout{{Start: trampoline - 1, End: trampoline + 8}}, set.Layout(t, true)...)
			frames, _ := walk(layout, s)
			require.Equal(t, s.Callers, unwindtest.Addrs(frames[1:]), name)
		}
	}
}

// Without the code's bytes only a frame pointer leads on, but no frame is false.
func TestUnseenJITCode(t *testing.T) {
	for _, name := range sets {
		set := set64(t, name)
		anonymous := append(set.Layout(t, true), unwind.Code{Start: jitStart, End: jitStart + 4096, JIT: true})
		mapped := withJITDump(t, set)
		for i := range mapped[1:] {
			mapped[1+i].Table = nil
		}
		for _, s := range set.Snapshots {
			piece := jitPiece(s)
			if piece < 0 {
				continue
			}
			for _, layout := range []unwind.Layout{anonymous, mapped} {
				frames, _ := walk(layout, s)
				exact, invented := s.Judge(frames, layout)
				assert.False(t, invented, "%s at %#x", name, s.PC)
				if inCallback := s.PC < jitStart; inCallback && piece < jitPiecesWithFP || s.PC%jitSize == 0 && !inCallback {
					assert.True(t, exact, "%s at %#x", name, s.PC)
				}
			}
		}
	}
}

func TestReturnIntoUnmappedMemoryIsKept(t *testing.T) {
	set := set64(t, "amd64-gcc")
	s := set.In(t, "from_jit0")[1]
	frames, stop := walk(set.Layout(t, true), s)
	assert.Equal(t, s.Callers[:1], unwindtest.Addrs(frames[1:]))
	assert.Equal(t, unwind.StopUnmapped, stop)
}

// jitEHFrame is an x86-64 .eh_frame for jitSize bytes of code, with one CFA offset.
func jitEHFrame(cfaOffset byte) []byte {
	b := []byte{18, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 15, 0, 0, 0, 26, 0, 0, 0}
	b = binary.LittleEndian.AppendUint32(b, uint32(-jitSize-len(b)))
	return append(b, jitSize, 0, 0, 0, 0, 0x0e, cfaOffset)
}

func TestJITUnwindingRecord(t *testing.T) {
	set := set64(t, "amd64-gcc")
	s := set.In(t, "from_jit2")[1]
	for want, table := range map[unwind.Method]*unwind.Table{
		unwind.MethodCFI:  unwind.NewJITTable(set.Arch, make([]byte, jitSize), jitEHFrame(16)),
		unwind.MethodCode: unwind.NewJITTable(set.Arch, jitText(t, set, 2), jitEHFrame(24)), // a wrong one
	} {
		layout := withJITDump(t, set)
		layout[1+2].Table = table
		frames, _ := walk(layout, s)
		require.Equal(t, s.Callers, unwindtest.Addrs(frames[1:]))
		assert.Equal(t, want, frames[2].Method)
	}
}

// words returns a stack at stackAddr, and registers that point to it.
func words(arch unwind.Arch, pc uint64, values ...uint64) (*unwind.Regs, unwind.Stack) {
	regs, stack := &unwind.Regs{Arch: arch}, unwind.Stack{Addr: stackAddr}
	regs.SetPC(pc)
	regs.SetSP(stackAddr)
	for _, v := range values {
		stack.Data = binary.LittleEndian.AppendUint64(stack.Data, v)
		if arch == unwind.X86 {
			stack.Data = stack.Data[:len(stack.Data)-4]
		}
	}
	return regs, stack
}

const stackAddr = 0x7000_0000

func TestFramePointerIsChecked(t *testing.T) {
	set := set64(t, "amd64-gcc")
	layout := append(set.Layout(t, true), unwind.Code{Start: jitStart, End: jitStart + 4096, JIT: true})
	afterIndirectCall := uint64(set.In(t, "from_jit0")[0].Callers[1])
	for name, c := range map[string]struct {
		ra, next uint64
		kept     bool
	}{
		"after a call":               {afterIndirectCall, 0, true},
		"not code":                   {0x1234, 0, false},
		"after no call":              {uint64(set.In(t, "twin1")[1].PC), 0, false},
		"after a call to another":    {uint64(set.In(t, "twin1")[0].Callers[0]), 0, false},
		"a function pointer":         {uint64(set.In(t, "twin1")[0].PC), 0, false},
		"a continuation, as V8 does": {uint64(set.In(t, "twin1")[0].PC), stackAddr + 32, true},
	} {
		regs, stack := words(unwind.AMD64, jitStart+9, 1, 1, c.next, c.ra, 0, afterIndirectCall)
		regs.Set(6, stackAddr+16)
		frames, stop := new(unwind.Walker).Walk(layout, regs, stack, nil)
		assert.Equal(t, c.kept, len(frames) > 1, name)
		if !c.kept {
			assert.Equal(t, unwind.StopNoInfo, stop, name)
		}
	}
}

func TestPLTStubs(t *testing.T) {
	const caller = 0x9990
	// For offsets in .plt, the words that lazy binding has pushed there.
	for name, pushed := range map[string]map[uint64]int{
		"x86/stubs-ld":          {0: 1, 6: 2, 16: 0, 22: 0, 27: 1},
		"x86/stubs-lld":         {0: 1, 6: 2, 16: 0, 22: 0, 27: 1},
		"cpu64/stubs-amd64-ld":  {0: 1, 6: 2, 16: 0, 22: 0, 27: 1},
		"cpu64/stubs-amd64-lld": {0: 1, 6: 2, 16: 0, 22: 0, 27: 1},
		"cpu64/stubs-amd64-ibt": {0: 1, 6: 2, 16: 0, 20: 0, 25: 1},
		"cpu64/stubs-arm64":     {0: 0, 4: 2, 16: 2, 32: 0, 44: 0},
	} {
		data, err := os.ReadFile("testdata/" + name + ".so")
		require.NoError(t, err)
		f, err := elf.NewFile(bytes.NewReader(data))
		require.NoError(t, err)
		table, err := unwind.NewTable(name, data)
		require.NoError(t, err)
		layout := unwind.Layout{table.MappedAt(0x10000, 0x12000, 0)}
		for off, n := range pushed {
			regs, stack := words(table.Arch(), layout[0].Bias+f.Section(".plt").Addr+off, append(make([]uint64, n), caller)...)
			regs.Set(30, caller)
			frames, _ := new(unwind.Walker).Walk(layout, regs, stack, nil)
			require.Equal(t, []unwindtest.Word{caller}, unwindtest.Addrs(frames[1:]), "%s at .plt+%d", name, off)
			assert.Equal(t, strings.HasSuffix(name, "-ld"), frames[1].Method == unwind.MethodCFI)
		}
	}
}

func TestSignatureOfANarrowAddressSpace(t *testing.T) {
	set := set64(t, "arm64-clang-pac")
	s := set.In(t, "twin1")[1] // just after signing
	regs := s.Regs(true)
	regs.Set(30, 0x7f_ff80<<32|uint64(s.Callers[0])) // bits 39 to 54
	frames, _ := new(unwind.Walker).Walk(set.Layout(t, true), regs, s.Stack(), nil)
	assert.Equal(t, s.Callers, unwindtest.Addrs(frames[1:]))
}

func TestGlibcsResolverOnARM64(t *testing.T) {
	// One advance, "x30 is at CFA+8", another advance, and "CFA is sp+16".
	frame := []byte{16, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 4, 0x78, 30, 1, 0x1b, 0x0c, 31, 0, 20, 0, 0, 0, 24, 0, 0, 0}
	frame = binary.LittleEndian.AppendUint32(frame, uint32(-jitSize-len(frame)))
	frame = append(frame, jitSize, 0, 0, 0, 0, 0x41, 0x11, 30, 0x7f, 0x41, 0x0e, 16)
	set := set64(t, "arm64-gcc-Os")
	s := set.In(t, "twin1")[0]
	code := append([]byte{0x1f, 0x20, 0x03, 0xd5, 0xff, 0x43, 0, 0xd1, 0, 1, 0, 0x94}, make([]byte, jitSize-12)...) // nop; sub sp, sp, #16; bl
	table := unwind.NewJITTable(set.Arch, code, frame)
	layout := append(set.Layout(t, true), unwind.Code{Start: jitStart, End: jitStart + jitSize, Bias: jitStart, Table: table})
	for off, words := range map[uint64]int{0: 2, 4: 2, 8: 4} {
		pushed := binary.LittleEndian.AppendUint64(make([]byte, 8*words-8), uint64(s.Callers[0]))
		regs := s.Regs(true)
		regs.SetPC(jitStart + off)
		regs.SetSP(regs.SP() - uint64(len(pushed)))
		frames, _ := new(unwind.Walker).Walk(layout, regs, unwind.Stack{Addr: regs.SP(), Data: append(pushed, s.Data...)}, nil)
		assert.Equal(t, s.Callers, unwindtest.Addrs(frames[1:]), "at +%d", off)
	}
}
