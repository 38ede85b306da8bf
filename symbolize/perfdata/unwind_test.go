package perfdata

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "github.com/symreplay/symreplay/internal/testsupport/perftest"
	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/internal/testsupport/unwindtest"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

type (
	word     = unwindtest.Word
	snapshot = unwindtest.Snapshot
)

// machine is a kernel, and the way it lays out a program's registers.
type machine struct {
	uname string
	arch  unwind.Arch
	abi   uint64
	regs  func(*snapshot) []word
}

var (
	onARM   = machine{"armv7l", unwind.ARM, 1, func(s *snapshot) []word { return append(s.Values[:15:15], s.PC) }}
	onARM64 = machine{"aarch64", unwind.ARM64, 2, func(s *snapshot) []word { return append(s.Values[:32:32], s.PC) }}
	onAMD64 = machine{"x86_64", unwind.AMD64, 2, func(s *snapshot) []word {
		r := s.Values
		return slices.Concat([]word{r[0], r[3], r[2], r[1], r[4], r[5], r[6], r[7], s.PC, 0x246, 0x33, 0x2b}, r[8:16])
	}}
	onARM64As32Bit = machine{"aarch64", unwind.ARM64, 1, func(s *snapshot) []word {
		return slices.Concat(s.Values[:15], make([]word, 15), []word{s.Values[14], s.Values[13], s.PC})
	}}
	// A recording that was cut short no longer names its machine.
	onUnnamedARM = machine{"", unwind.ARM, 1, onARM.regs}
)

// record turns a set of snapshots into what perf record --call-graph dwarf writes
// when each is interrupted in the kernel.
func record(t *testing.T, dir string, m machine) (data []byte, snapshots []*snapshot) {
	set := unwindtest.Read(t, dir)
	r := pt.New()
	r.Arch, r.Events[0].SampleType, r.Events[0].RegsMask = m.uname, pt.Usual|pt.UserRegs|pt.UserStack, m.arch.PerfMask()
	r.Mmap(1, 1, pt.Mapping{Start: 0x20000000, Size: 0x1000, Path: "//anon"})
	for _, mod := range set.Modules {
		r.Mmap(1, 1, pt.Mapping{Start: uint64(mod.Start), Size: uint64(mod.End - mod.Start), Offset: uint64(mod.Offset), Path: "/" + mod.File})
	}
	for _, s := range set.Snapshots {
		if !s.Covered || len(s.Data) > 60000 { // a record's size has 16 bits
			continue
		}
		sample := pt.Sample{PID: 1, TID: 1, Time: 2, IP: 0xf000, InKernel: true, Chain: []uint64{pt.Kernel, 0xf000, 0xf100}, ABI: m.abi, Stack: s.Data}
		for _, value := range m.regs(s) {
			sample.Regs = append(sample.Regs, uint64(value))
		}
		r.Sample(sample)
		snapshots = append(snapshots, s)
	}
	return r.File(), snapshots
}

func checkUnwinding(t *testing.T, dir string, m machine, share float64) {
	data, snapshots := record(t, dir, m)
	require.NotEmpty(t, snapshots)
	r, exact := open(t, data, symbolize.WithRoot(dir), symbolize.WithoutLines()), 0
	for _, truth := range snapshots {
		s, err := r.Next(t.Context())
		require.NoError(t, err)
		want := append([]word{0xf000, 0xf100, truth.PC}, truth.Callers...)
		var got []word
		for _, at := range s.Stack[:min(len(s.Stack), len(want))] {
			got = append(got, word(at.Addr))
		}
		if slices.Equal(want, got) {
			exact++
		}
		require.Equal(t, []bool{false, true, false}, []bool{s.Stack[0].Return, s.Stack[1].Return, s.Stack[2].Return})
	}
	t.Logf("%d of %d stacks are exact", exact, len(snapshots))
	assert.GreaterOrEqual(t, float64(exact), share*float64(len(snapshots)))
}

func TestUnwindsStackCopies(t *testing.T) {
	for _, c := range []struct {
		set string
		on  machine
	}{
		{"cpu64/amd64-gcc", onAMD64}, {"cpu64/arm64-clang-pac", onARM64},
		{"arm32/gcc-thumb", onARM}, {"arm32/gcc-thumb", onARM64As32Bit}, {"arm32/gcc-arm-Os", onUnnamedARM},
	} {
		t.Run(c.set+" on "+c.on.uname, func(t *testing.T) { checkUnwinding(t, "../../unwind/testdata/"+c.set, c.on, 1) })
	}
}

func TestUnwindsLargePrograms(t *testing.T) {
	for set, on := range map[string]machine{"arm64-gcc": onARM64, "arm-exidx-gcc-thumb-stripped": onARM, "arm-exidx-gcc-arm": onARM} {
		t.Run(set, func(t *testing.T) { checkUnwinding(t, testenv.Shared(t, "unwind/"+set), on, 0.999) })
	}
}

func TestOtherArchitecturesSaySo(t *testing.T) {
	recording := pt.New()
	recording.BigEndian, recording.Arch = true, "ppc64"
	recording.Events[0].SampleType, recording.Events[0].RegsMask = pt.Usual|pt.UserRegs|pt.UserStack, 1
	recording.Sample(pt.Sample{IP: 0x1000, ABI: 2, Regs: []uint64{1}, Stack: make([]byte, 8)})
	r := open(t, recording.File())
	s, err := r.Next(t.Context())
	require.NoError(t, err)
	assert.Len(t, s.Stack, 1)
	assert.Equal(t, unwind.StopNoInfo, s.Stop)
	assertNote(t, r, "--call-graph fp")
}
