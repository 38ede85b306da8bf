package unwind_test

import (
	"encoding/binary"
	"flag"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/unwindtest"
	"github.com/symreplay/symreplay/unwind"
)

var chainSets = flag.String("chain-sets", "testdata/cpu64/arm64-gcc-*", "repair chains in the arm64 sets that match this `pattern`")

// recordedChain follows arm64's frame pointers as Linux does, and gives the one
// register that perf record -g asks for.
func recordedChain(s *unwindtest.Snapshot) ([]unwind.Frame, *unwind.Regs) {
	chain := []unwind.Frame{{Addr: uint64(s.PC)}}
	for at := uint64(s.Values[29] - s.SP); at < uint64(len(s.Data)) && at+16 <= uint64(len(s.Data)) && len(chain) < 127; {
		chain = append(chain, unwind.Frame{Addr: binary.LittleEndian.Uint64(s.Data[at+8:]), Return: true})
		at = binary.LittleEndian.Uint64(s.Data[at:]) - uint64(s.SP)
	}
	regs := &unwind.Regs{Arch: unwind.ARM64}
	regs.Set(30, uint64(s.Values[30]))
	return chain, regs
}

func TestRepairChainAtEveryInstruction(t *testing.T) {
	folders, err := filepath.Glob(*chainSets)
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		set := unwindtest.Read(t, folder)
		layout := set.Layout(t, true)
		var w unwind.Walker
		var missing, restored int
		for _, s := range set.Snapshots {
			chain, regs := recordedChain(s)
			recorded := unwindtest.Addrs(chain[1:])
			chain = w.RepairChain(layout, regs, chain)
			got := unwindtest.Addrs(chain[1:])
			if len(got) > len(recorded) {
				assert.Equal(t, s.Callers[0], got[0], "%s, %s at %x", folder, s.Function, s.PC)
				assert.Equal(t, unwind.MethodLR, chain[1].Method)
			}
			if slices.Equal(recorded, s.Callers) {
				assert.Equal(t, recorded, got, "%s, %s at %x", folder, s.Function, s.PC)
			} else if _, seen := layout.CodeAt(uint64(s.PC)); seen && slices.Equal(recorded, s.Callers[1:]) && s.Values[30] == s.Callers[0] {
				missing++
				restored += len(got) - len(recorded)
			}
		}
		t.Logf("%s: %d of %d missing callers restored", folder, restored, missing)
		assert.Greater(t, restored, missing*95/100, folder)
	}
}

func TestRepairChainStepsBackOnlyAfterCalls(t *testing.T) {
	for _, name := range []string{"cpu64/amd64-gcc", "cpu64/arm64-gcc-Os", "x86/386-gcc"} {
		set := unwindtest.Read(t, "testdata/"+name)
		layout, handler, leaf := set.Layout(t, true), set.In(t, "handler")[0], set.In(t, "leaf")
		var w unwind.Walker
		chain := make([]unwind.Frame, 5)
		repair := func() {
			// A call, a trampoline, a function's start as under a fiber, and a stray address.
			for i, addr := range [...]unwindtest.Word{leaf[0].PC, leaf[0].Callers[0], handler.Callers[0], handler.PC, leaf[len(leaf)-1].PC} {
				chain[i] = unwind.Frame{Addr: uint64(addr), Return: i > 0}
			}
			chain = w.RepairChain(&layout, nil, chain)
		}
		assert.Zero(t, testing.AllocsPerRun(3, repair), name)
		for i, want := range []bool{false, true, false, false, true} {
			assert.Equal(t, want, chain[i].Return, "%s, frame %d", name, i)
		}
	}
}
