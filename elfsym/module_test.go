package elfsym_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/elfsym"
)

const initBase = 1 << 30

func chainAt(f *elfsym.File, addr uint64) (frames []string) {
	for _, frame := range f.Lookup(addr, nil).Frames {
		frames = append(frames, fmt.Sprintf("%s %s:%d", frame.Function, frame.File, frame.Line))
	}
	return frames
}

// checkModule compares f with the source of a build in testdata/module.
func checkModule(t *testing.T, f *elfsym.File, build string) {
	file, err := elf.NewFile(bytes.NewReader(readFixture(t, "module/"+build)))
	require.NoError(t, err)
	assert.Equal(t, []string{"scale /src/demo.c:4", "work /src/demo.c:11"}, chainAt(f, addrOfSymbol(t, "module/"+build, "mark_leaf")))
	// In the file, .init.text lies between the two.
	exit := (file.Section(".text").Size + 63) &^ 63
	assert.Regexp(t, `^\[finish /src/demo.c:1[89]\]$`, chainAt(f, exit))
	assert.Regexp(t, `^\[start /src/demo.c:1[45]\]$`, chainAt(f, initBase))
	assert.Equal(t, []string{"first /src/demo.c:8"}, chainAt(f, 0))
	assert.Equal(t, elfsym.ReasonUnmapped, f.Lookup(exit+file.Section(".exit.text").Size, nil).Reason)
}

func TestModulesOfEveryMachine(t *testing.T) {
	for _, machine := range []string{"amd64", "i386", "armv7a", "aarch64", "riscv64", "powerpc64", "s390x", "loongarch64"} {
		t.Run(machine, func(t *testing.T) {
			var warnings []string
			checkModule(t, openBytes(t, readFixture(t, "module/"+machine+".ko"), collectWarnings(&warnings)), machine+".ko")
			assert.Empty(t, warnings)
		})
	}
}

func TestModulesCompressedOrStripped(t *testing.T) {
	id, debugDir := openBytes(t, readFixture(t, "module/amd64.ko")).BuildID(), t.TempDir()
	placeFile(t, debugDir+"/.build-id/"+id[:2]+"/"+id[2:]+".debug", readFixture(t, "module/amd64.debug"))
	for _, name := range []string{"amd64.ko.xz", "amd64.ko.zst", "amd64.ko.gz", "amd64.debug", "stripped.ko"} {
		t.Run(name, func(t *testing.T) {
			f, err := elfsym.Open("testdata/module/"+name, elfsym.WithDebugDirs(debugDir))
			require.NoError(t, err)
			checkModule(t, f, "amd64.ko")
			assert.NoError(t, f.Close())
			checkModule(t, openBytes(t, readFixture(t, "module/"+name), elfsym.WithDebugDirs(debugDir)), "amd64.ko")
		})
	}
}

func TestCutCompressedModuleIsRefused(t *testing.T) {
	for _, name := range []string{"amd64.ko.xz", "amd64.ko.zst", "amd64.ko.gz"} {
		data := readFixture(t, "module/"+name)
		_, err := elfsym.New(name, data[:len(data)/2])
		assert.ErrorContains(t, err, name+": ")
		assert.ErrorContains(t, err, "cannot be decompressed")
	}
}

func TestDamagedRelocationCostsOnlyLines(t *testing.T) {
	for cause, damage := range map[string]func(relocation []byte){
		"beyond the section's end": func(r []byte) { r[3] = 1 },
		"does not exist":           func(r []byte) { r[14] = 1 },
	} {
		data := readFixture(t, "module/amd64.ko")
		damage(data[binary.LittleEndian.Uint64(sectionHeaderIn(t, data, ".rela.debug_info")[24:]):])
		var warnings []string
		assert.Equal(t, []string{"first :0"}, chainAt(openBytes(t, data, collectWarnings(&warnings)), 0))
		require.NotEmpty(t, warnings)
		assert.Contains(t, warnings[0], cause)
	}
}

func FuzzModule(f *testing.F) {
	for _, name := range []string{"amd64.ko", "i386.ko", "riscv64.ko", "powerpc64.ko", "amd64.debug", "amd64.ko.zst"} {
		f.Add(readFixture(f, "module/"+name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elfsym.New("fuzzed.ko", data)
		if err != nil {
			return
		}
		for addr := range uint64(100) {
			res := file.Lookup(addr, nil)
			require.NotEqual(t, len(res.Frames) == 0, res.Reason == "")
		}
		require.NoError(t, file.Close())
	})
}
