package exidx

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"maps"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/testsupport/ruletext"
)

// What testdata/entries.s says.
var wantRules = map[uint32]string{
	0x0fff: ErrNoEntry.Error(),
	0x1000: "r4=[sp] sp=sp+8 pc=[sp+4]",
	0x101f: "r4=[sp] sp=sp+8 pc=[sp+4]",
	0x1020: ErrCantUnwind.Error(),
	0x1030: "r4=[sp+8] sp=sp+16 pc=[sp+12]",
	0x1040: "r4=[sp+4104] r7=[sp+4108] sp=sp+4116 pc=[sp+4112]",
	0x1050: "r7=[r7] sp=r7+8 pc=[r7+4]",
	0x106f: "r4=[sp+20] r6=[sp+24] sp=sp+32 pc=[sp+28]",
}

func fixture(t testing.TB, order string) []byte {
	data, err := os.ReadFile("testdata/entries-" + order)
	require.NoError(t, err)
	return data
}

func parse(t testing.TB, data []byte) *elffile.File {
	f, err := elffile.Parse("prog", data)
	require.NoError(t, err)
	return f
}

func describe(table *Table, addr uint32) string {
	rule, err := table.Rule(addr)
	if err != nil {
		return err.Error()
	}
	return ruletext.ARM(&rule)
}

func TestEveryFormOfEntry(t *testing.T) {
	for _, order := range []string{"EL", "EB"} {
		table := New(parse(t, fixture(t, order)))
		for addr, want := range wantRules {
			assert.Equal(t, want, describe(table, addr), "%s %#x", order, addr)
		}
		assert.Equal(t, map[uint64]uint64{0x1000: 0x1020, 0x1030: 0x1040, 0x1040: 0x1050, 0x1050: 0x1060, 0x1060: 0x1070},
			maps.Collect(table.Ranges()))
		assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = table.Rule(0x1060) }))
	}
}

func TestLastEntryEndsWithItsSection(t *testing.T) {
	f := parse(t, fixture(t, "EL"))
	f.Segment(elf.PT_ARM_EXIDX).FileSize = 6 * entrySize // without the linker's closing CANTUNWIND
	assert.Equal(t, wantRules[0x106f], describe(New(f), 0x106f))
	assert.Equal(t, ErrNoEntry.Error(), describe(New(f), 0x1070))

	f.Sections = nil
	assert.Equal(t, wantRules[0x106f], describe(New(f), 0x106f))
	assert.Equal(t, ErrNoEntry.Error(), describe(New(f), 0x9000))
}

func TestDamageIsNamed(t *testing.T) {
	for word, want := range map[uint32]string{
		0x83000000: "compact model 0x3 is reserved",
		0x8103b0b0: "its 3 further words of opcodes are missing",
		0x80ffb0b0: "opcode 0xff at byte 0: it is reserved",
		0x10000000: "is outside the file",
	} {
		f := parse(t, bytes.Clone(fixture(t, "EL")))
		binary.LittleEndian.PutUint32(f.Bytes[f.Segment(elf.PT_ARM_EXIDX).Offset+4:], word)
		got := describe(New(f), 0x1000)
		assert.Contains(t, got, ".ARM.exidx+0x0: ")
		assert.Contains(t, got, want)
		assert.Equal(t, wantRules[0x1030], describe(New(f), 0x1030), "the other entries still serve")
	}
}

func TestCutAtEveryLength(t *testing.T) {
	data := fixture(t, "EL")
	for n := range data {
		f, err := elffile.Parse("prog", data[:n])
		if err != nil {
			continue
		}
		for addr, want := range wantRules {
			if rule, err := New(f).Rule(addr); err == nil {
				assert.Equal(t, want, ruletext.ARM(&rule), "cut at %d, address %#x", n, addr)
			}
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add(fixture(f, "EL"))
	f.Add(fixture(f, "EB"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = Decode(data)
		file, err := elffile.Parse("prog", data)
		if err != nil {
			return
		}
		table := New(file)
		for start, end := range table.Ranges() {
			require.Less(t, start, end)
			_, _ = table.Rule(uint32(start))
		}
	})
}
