package symbolize

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const toyKernelID, toyModuleID = "0123456789abcdef", "fedcba9876543210"

func kernelFixture(t *testing.T, name string) string {
	data, err := os.ReadFile("testdata/kernel/" + name)
	require.NoError(t, err)
	return string(data)
}

// kernelWithFiles finds the toy vmlinux by its release, and the toy module by its path.
func kernelWithFiles(t *testing.T, kallsyms, buildID string, opts ...Option) *Kernel {
	opts = append(opts, WithRoot(folderWith(t, map[string]string{
		"usr/lib/debug/boot/vmlinux-0.1-toy": kernelFixture(t, "vmlinux"), "lib/modules/toy.ko.xz": kernelFixture(t, "toy.ko.xz"),
	})))
	files, done := FilesFor(opts...)
	t.Cleanup(func() { assert.NoError(t, done()) })
	k := toyKernel(t, files, kallsyms, opts...)
	k.SetInfo(KernelInfo{Release: "0.1-toy", File: FileID{BuildID: buildID}})
	return k
}

func TestVmlinuxGivesLinesAcrossKASLR(t *testing.T) {
	const moved, lines = kernelText + 0x600000, "tick:3 schedule:5"
	systemMap := kernelFixture(t, "System.map")
	const otherBuild = "ffffffff81000000 T _text\nffffffff810000f0 T other\nffffffff81000200 T _etext\n"
	for name, c := range map[string]struct {
		kallsyms, buildID string
		size              uint64
		opts              []Option
		want              string
	}{
		"by build ID":               {"", toyKernelID, 0x200, nil, lines},
		"by release alone":          {"", "", 0x200, nil, lines + " unverified"},
		"vouched for by kallsyms":   {systemMap, "", 0x200, nil, lines},
		"contradicted by kallsyms":  {otherBuild, "", 0x200, nil, "other"},
		"better than unsure ones":   {otherBuild, toyKernelID, 1 << 30, nil, lines},
		"of another build":          {"", "00112233", 0x200, nil, "wrong-build"},
		"of another size":           {"", "", 0x180, nil, "no-file"},
		"names alone, from itself":  {"", toyKernelID, 0x200, []Option{WithoutLines()}, "schedule"},
		"names alone, from symbols": {systemMap, toyKernelID, 0x200, []Option{WithoutLines()}, "schedule"},
	} {
		k := kernelWithFiles(t, c.kallsyms, c.buildID, c.opts...)
		k.Map(imageAt(moved, c.size))
		assert.Equal(t, c.want, kernelNames(t, k, moved+0x100), name)
	}

	k := kernelWithFiles(t, systemMap, toyKernelID)
	k.Map(imageAt(moved, 0x200))
	q := Query{Addr: moved + 0x101, Buf: make([]Frame, 4)}
	res, err := k.Lookup(t.Context(), q)
	require.NoError(t, err)
	assert.Equal(t, []any{uint64(moved + 0x100), OriginKernel, kernelModule}, []any{res.Frames[1].Start, res.Origin, res.Module})
}

func TestModulesFileGivesLines(t *testing.T) {
	const start, lines = moduleText + 0x5000, "tick:3 schedule:5"
	for name, c := range map[string]struct {
		kallsyms, buildID string
		at                uint64
		want              string
	}{
		"by build ID":              {"", toyModuleID, 0, lines},
		"by path alone":            {"", "", 0, lines + " unverified"},
		"of another build":         {"", "00112233", 0, "wrong-build"},
		"after the loader's stubs": {"ffffffffc0005040 t schedule\t[toy]\nffffffffc0005050 t yield\t[toy]\n", "", 0x40, lines},
		"symbols of another boot":  {"ffffffffc0009000 t schedule\t[toy]\nffffffffc0009010 t yield\t[toy]\n", toyModuleID, 0, lines},
	} {
		k := kernelWithFiles(t, c.kallsyms, "")
		k.Map(Mapping{Start: start, End: start + 0x3000, File: FileID{Path: "/lib/modules/toy.ko.xz", BuildID: c.buildID}})
		assert.Equal(t, c.want, kernelNames(t, k, start+c.at), name)
	}
}
