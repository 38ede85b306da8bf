package cfi

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

func fixture(t testing.TB, set string) []byte {
	data, err := os.ReadFile(filepath.Join("../../../unwind/testdata/cpu64", set, "prog"))
	require.NoError(t, err)
	return data
}

func parse(t testing.TB, data []byte) *elffile.File {
	f, err := elffile.Parse("prog", data)
	require.NoError(t, err)
	return f
}

// infoOf stands in for package object, which imports this one.
func infoOf(files ...*elffile.File) *Info {
	main := files[0]
	s := Sections{AddrSize: main.AddrSize, BigEndian: main.BigEndian, At: main.At}
	if eh := main.Section(".eh_frame"); eh != nil {
		s.EHFrame, s.EHFrameSize = eh.Addr, eh.Size
	}
	if header := main.Segment(elf.PT_GNU_EH_FRAME); header != nil {
		s.Header = header.Addr
	}
	for _, f := range files {
		s.DebugFrames = append(s.DebugFrames, func() (DebugFrame, error) {
			data, err := f.Data(f.Section(".debug_frame"))
			return DebugFrame{Data: data}, err
		})
	}
	return New(s)
}

func TestAgreesWithDelve(t *testing.T) {
	t.Run("with a header", func(t *testing.T) { compareWithDelve(t, fixture(t, "amd64-gcc"), 1) })
	t.Run("without", func(t *testing.T) { compareWithDelve(t, fixture(t, "amd64-gcc-O0"), 1) })
	t.Run("static glibc", func(t *testing.T) {
		data, err := os.ReadFile(testenv.Shared(t, "unwind/amd64-gcc/prog"))
		require.NoError(t, err)
		compareWithDelve(t, data, 13)
	})
}

// compareWithDelve leaves out registers that Delve has no rule for, since its
// DW_CFA_restore forgets the CIE's.
func compareWithDelve(t *testing.T, data []byte, stride uint64) {
	f := parse(t, data)
	section := f.Section(".eh_frame")
	raw, err := f.Raw(section)
	require.NoError(t, err)
	fdes, err := frame.Parse(raw, binary.LittleEndian, 0, 8, section.Addr)
	require.NoError(t, err)
	require.NotEmpty(t, fdes)
	var m Machine
	in := infoOf(f)
	for _, fde := range fdes {
		for addr := fde.Begin(); addr < fde.End(); addr += stride {
			theirs, err := fde.EstablishFrame(addr)
			require.NoError(t, err)
			found, err := m.Find(in, addr)
			require.True(t, found, "%#x: %v", addr, err)
			if theirs.CFA.Rule == frame.RuleExpression {
				cfa := m.expression(m.Row.CFA)
				require.Equal(t, theirs.CFA.Expression, cfa.Rest(), "%#x", addr)
			} else {
				require.Equal(t, Rule{InRegister, uint8(theirs.CFA.Reg), int32(theirs.CFA.Offset)}, m.Row.CFA, "%#x", addr)
			}
			for reg, rule := range theirs.Regs {
				if rule.Rule == frame.RuleOffset {
					require.Equal(t, Rule{Kind: AtOffset, Value: int32(rule.Offset)}, m.Row.Rule(uint8(reg)), "%#x", addr)
				}
			}
		}
	}
}

func TestEveryWayToTheSameEntries(t *testing.T) {
	whole := fixture(t, "amd64-gcc")
	f := parse(t, whole)
	hdr := f.Segment(elf.PT_GNU_EH_FRAME)
	changed := func(change func(b []byte)) *elffile.File {
		b := bytes.Clone(whole)
		change(b)
		return parse(t, b)
	}
	for name, other := range map[string]*elffile.File{
		"no section table": changed(func(b []byte) { clear(b[0x28:0x30]); clear(b[0x3c:0x40]) }),
		"no header":        changed(func(b []byte) { b[hdr.Offset] = 0 }),
		"no search table":  changed(func(b []byte) { b[hdr.Offset+2] = peOmit }),
		"wild table": changed(func(b []byte) {
			for at := hdr.Offset + 16; at < hdr.Offset+hdr.FileSize; at += 8 {
				b[at+3] = 0x7f
			}
		}),
	} {
		in := infoOf(other)
		for start, end := range infoOf(f).Ranges() {
			gotStart, gotEnd, _ := in.Bounds(end - 1)
			require.Equal(t, [2]uint64{start, end}, [2]uint64{gotStart, gotEnd}, name)
		}
	}
}

func TestDebugFrameOfSeparateFile(t *testing.T) {
	debug := parse(t, fixture(t, "amd64-clang-debugframe"))
	main := parse(t, bytes.ReplaceAll(debug.Bytes, []byte(".debug_frame"), []byte(".debug_other")))
	assert.Greater(t, exercise(t, infoOf(main, debug)), exercise(t, infoOf(main))+20)
}

func TestSectionCutAtEveryLength(t *testing.T) {
	for set, name := range map[string]string{"arm64-clang-pac": ".eh_frame", "amd64-clang-debugframe": ".debug_frame"} {
		f := parse(t, fixture(t, set))
		data, err := f.Raw(f.Section(name))
		require.NoError(t, err)
		var rows []int
		for n := range len(data) + 1 {
			rows = append(rows, exercise(t, layout{debug: name == ".debug_frame"}.info(data[:n])))
		}
		assert.True(t, slices.IsSorted(rows), "what was readable is kept")
		assert.Greater(t, rows[len(data)], 20)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(fixture(f, "amd64-gcc"))
	f.Add(fixture(f, "amd64-clang-debugframe"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, err := elffile.Parse("fuzz", data); err == nil {
			exercise(t, infoOf(file))
		}
	})
}

// BenchmarkIndex indexes a section that has no search table.
func BenchmarkIndex(b *testing.B) {
	l := layout{debug: true, version: 1}
	one := l.bytes()
	const fdeSize = 24
	for _, n := range []int{10_000, 100_000} {
		data := slices.Clone(one)
		for i := range n {
			data = l.number(l.number(append(data, one[len(one)-fdeSize:][:8]...), 8, uint64(i*7919%n+32)*256), 8, 256)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				_, _, ok := l.info(data).Bounds(uint64(n) * 256)
				require.True(b, ok)
			}
		})
	}
}
