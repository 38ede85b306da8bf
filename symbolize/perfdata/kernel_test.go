package perfdata

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	pt "github.com/symreplay/symreplay/internal/testsupport/perftest"
	"github.com/symreplay/symreplay/symbolize"
)

const (
	kernelBase    = 0xffffffff81000000
	moduleBase    = 0xffffffffc0000000
	kernelSymbols = `ffffffff81000000 T _text
ffffffff81000100 T schedule
ffffffff81000200 T _etext
ffffffff81000300 D _edata
ffffffffc0000000 t snd_open	[snd_pcm]
ffffffffc0000100 t snd_close	[snd_pcm]
`
	kernelNamed   = "schedule, snd_open"
	kernelUnnamed = "no-file [kernel.kallsyms], no-file [snd_pcm]"
)

var kernelID = strings.Repeat("ab", 20)

// kernelRecording is of a boot that put the kernel so much higher than
// kernelSymbols has it, and the module twice as much.
func kernelRecording(shift uint64) *pt.Recording {
	r := pt.New()
	r.Release, r.BuildIDs[kernelPath] = "6.1.0", kernelID
	r.MmapKernel(pt.Mapping{Start: kernelBase + shift, Size: 0x200, Offset: kernelBase + shift, Path: kernelPath + "_text"})
	r.MmapKernel(pt.Mapping{Start: moduleBase + 2*shift, Size: 0x1000, Path: "/lib/modules/6.1.0/snd-pcm.ko.xz"})
	ip := kernelBase + shift + 0x100
	r.Sample(pt.Sample{Time: 1, IP: ip, InKernel: true, Chain: []uint64{pt.Kernel, ip, moduleBase + 2*shift + 0x100}})
	return r
}

func TestGivenKallsyms(t *testing.T) {
	for _, c := range []struct {
		shift         uint64
		symbols, want string
	}{
		{0, kernelSymbols, kernelNamed},
		{0x200000, kernelSymbols, "schedule, snd_open name-inferred"},
		{0, strings.ReplaceAll(kernelSymbols, "snd_pcm", "other"), "schedule, no-file [snd_pcm]"},
		{0, strings.ReplaceAll(kernelSymbols, "81000200", "81000280"), "wrong-build [kernel.kallsyms], wrong-build [snd_pcm]"},
	} {
		path := filepath.Join(tree(t, map[string]string{"k": c.symbols}), "k")
		assert.Equal(t, []string{c.want}, stacks(t, open(t, kernelRecording(c.shift).File(), symbolize.WithKallsyms(path))))
	}
}

func TestKallsymsFromPerfsCache(t *testing.T) {
	root := tree(t, map[string]string{".debug/.build-id/ab/" + kernelID[2:] + "/kallsyms": kernelSymbols})
	assert.Equal(t, []string{kernelNamed}, stacks(t, open(t, kernelRecording(0).File(), symbolize.WithRoot(root))))
}

func TestBPFProgramsComeAndGo(t *testing.T) {
	const addr = uint64(moduleBase)
	r := pt.New()
	r.Timed(1, 17, 0, addr, uint32(64), uint16(1), uint16(0), "bpf_prog_1")
	r.Sample(pt.Sample{Time: 2, IP: addr, InKernel: true})
	r.Timed(3, 17, 0, addr, uint32(64), uint16(1), uint16(1), "bpf_prog_1")
	r.Sample(pt.Sample{Time: 4, IP: addr, InKernel: true})
	assert.Equal(t, []string{"bpf_prog_1", "no-file [kernel.kallsyms]"}, stacks(t, open(t, r.File())))
}

func TestKernelsBuildIDUnderItsVmlinux(t *testing.T) {
	r := kernelRecording(0)
	r.BuildIDs = map[string]string{"/build/vmlinux": kernelID, "/lib/modules/6.1.0/snd-pcm.ko.xz": "0123"}
	root := tree(t, map[string]string{".debug/.build-id/ab/" + kernelID[2:] + "/kallsyms": kernelSymbols})
	assert.Equal(t, []string{kernelNamed}, stacks(t, open(t, r.File(), symbolize.WithRoot(root))))
}
