package unwind_test

import (
	"bytes"
	"debug/elf"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/unwindtest"
	"github.com/symreplay/symreplay/unwind"
)

// traps is a program of testdata/cpu64/traps-*.S.
type traps struct {
	*unwindtest.Set
	t      *testing.T
	file   *elf.File
	layout unwind.Layout
	// start is the return address in _start.
	start uint64
}

func readTraps(t *testing.T, arch string) *traps {
	set := set64(t, "traps-"+arch)
	file, err := elf.NewFile(bytes.NewReader(set.Modules[0].Data))
	require.NoError(t, err)
	return &traps{set, t, file, set.Layout(t, true), uint64(set.Snapshots[0].Callers[0])}
}

func (p *traps) at(label string) uint64 { return symbol(p.t, p.file, label).Value }

// calledFromMain is the moment after main has called a pointer to pc.
func (p *traps) calledFromMain(pc uint64) (*unwind.Regs, unwind.Stack) {
	if p.Arch == unwind.AMD64 {
		return words(p.Arch, pc, p.at("after_pointer"), 0, p.start)
	}
	regs, stack := words(p.Arch, pc, 0, p.start)
	regs.Set(30, p.at("after_pointer"))
	return regs, stack
}

func (p *traps) walk(regs *unwind.Regs, stack unwind.Stack) ([]unwind.Frame, unwind.Stop) {
	return new(unwind.Walker).Walk(p.layout, regs, stack, nil)
}

func TestMisleadingTables(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		p := readTraps(t, arch)
		for _, layout := range []unwind.Layout{p.layout, p.Layout(t, false)} {
			for _, s := range p.Snapshots {
				frames, stop := walk(layout, s)
				assert.Equal(t, s.Callers, unwindtest.Addrs(frames[1:]), "%s at %#x in %s", arch, s.PC, s.Function)
				assert.Equal(t, unwind.StopEnd, stop)
				for _, f := range frames {
					assert.False(t, f.Inferred, "%s at %#x in %s", arch, s.PC, s.Function)
				}
			}
		}
	}
}

func TestWithoutTablesOrSymbols(t *testing.T) {
	for _, name := range sets {
		set := set64(t, name)
		bare, err := unwindtest.WithoutTables(set.Modules)
		require.NoError(t, err)
		layout, err := unwindtest.Map(bare, false)
		require.NoError(t, err)
		layout = append(layout, withJITDump(t, set)[1:]...)
		var w unwind.Walker
		whole := 0
		for _, s := range set.Snapshots {
			frames, _ := w.Walk(layout, s.Regs(true), s.Stack(), nil)
			exact, invented := s.Judge(frames, layout)
			assert.False(t, invented, "%s at %#x in %s", name, s.PC, s.Function)
			if exact {
				whole++
			}
		}
		assert.GreaterOrEqual(t, whole, len(set.Snapshots)*98/100, name)
	}
}

func TestCallThroughABadPointer(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		p := readTraps(t, arch)
		for _, c := range []struct {
			pc, register uint64
			inferred     bool
		}{{0, 0, false}, {0xdead0000, 0xdead0000, false}, {0xdead0000, 0, true}} {
			regs, stack := p.calledFromMain(c.pc)
			regs.Set(0, c.register)
			frames, stop := p.walk(regs, stack)
			require.Equal(t, []unwindtest.Word{unwindtest.Word(p.at("after_pointer")), unwindtest.Word(p.start)}, unwindtest.Addrs(frames[1:]))
			assert.Equal(t, unwind.StopEnd, stop)
			assert.Equal(t, c.inferred, frames[1].Inferred)
		}
		frames, stop := p.walk(words(p.Arch, 0, p.at("leaf")))
		assert.Len(t, frames, 1, "no call has led here")
		assert.Equal(t, unwind.StopUnmapped, stop)
	}
}

func TestSignedPC(t *testing.T) {
	p := readTraps(t, "arm64")
	frames, stop := p.walk(p.calledFromMain(0x2a<<48 | p.at("leaf")))
	assert.Equal(t, unwind.Frame{Addr: p.at("leaf")}, frames[0])
	assert.Len(t, frames, 3)
	assert.Equal(t, unwind.StopEnd, stop)
}

func TestFiberRootIsNotSteppedBack(t *testing.T) {
	p := readTraps(t, "amd64")
	frames, stop := p.walk(words(p.Arch, p.at("leaf"), p.at("fiber_exit"), 0x1234))
	assert.Equal(t, []unwind.Frame{{Addr: p.at("fiber_exit"), Method: unwind.MethodCFI}}, frames[1:])
	assert.Equal(t, unwind.StopEnd, stop)
}

func TestThreadEndsInClone(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		p := readTraps(t, arch)
		regs, stack := words(p.Arch, p.at("leaf"), p.at("after_thread"), p.start)
		regs.Set(30, p.at("after_thread"))
		frames, stop := p.walk(regs, stack)
		assert.Len(t, frames, 2, arch)
		assert.Equal(t, unwind.StopEnd, stop, arch)
	}
}

func TestAnotherStack(t *testing.T) {
	p := readTraps(t, "amd64")
	regs, stack := words(p.Arch, p.at("leaf"), p.at("after_switch"))
	for fp, want := range map[uint64]unwind.Stop{
		stackAddr + 4096: unwind.StopStackCut, stackAddr + 1<<30: unwind.StopOtherStack, stackAddr - 1<<24: unwind.StopOtherStack,
	} {
		regs.Set(6, fp)
		stack.Rest = nil
		frames, stop := p.walk(regs, stack)
		assert.Len(t, frames, 2)
		assert.Equal(t, want, stop, "%#x", fp)

		_, first := words(p.Arch, 0, 0, p.start)
		stack.Rest = memoryAt{Addr: fp, Data: first.Data}
		frames, stop = p.walk(regs, stack)
		assert.Len(t, frames, 3)
		assert.Equal(t, unwind.StopEnd, stop, "%#x", fp)
	}
}

func TestSVEFrame(t *testing.T) {
	const vg = 46
	p := readTraps(t, "arm64")
	regs, stack := words(p.Arch, p.at("leaf"), 1, 2, 3, 4, 0, p.at("after_pointer"), 0, p.start)
	regs.Set(29, stackAddr+32)
	regs.Set(30, p.at("after_vectors"))
	for _, method := range []unwind.Method{unwind.MethodFP, unwind.MethodCFI} { // without VG, and with it
		frames, stop := p.walk(regs, stack)
		require.Len(t, frames, 4)
		assert.Equal(t, unwind.Frame{Addr: p.at("after_pointer"), Return: true, Method: method}, frames[2])
		assert.Equal(t, unwind.StopEnd, stop)
		regs.SetPerf(1<<vg, []uint64{4})
	}
}

func TestDebugFrameInMiniDebugInfo(t *testing.T) {
	set := set64(t, "amd64-clang-debugframe")
	data, err := os.ReadFile("testdata/cpu64/minidebuginfo")
	require.NoError(t, err)
	set.Modules[0].Data = data
	s := set.In(t, "twin1")[2]
	frames, _ := walk(set.Layout(t, false), s)
	require.Equal(t, s.Callers, unwindtest.Addrs(frames[1:]))
	assert.Equal(t, unwind.MethodCFI, frames[1].Method)
}
