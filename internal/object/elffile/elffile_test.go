package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"hash/crc32"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var fixtures = []string{"32le-zstd", "32be-zlib", "64be-plain", "64le-zdebug"}

func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return data
}

func TestAgainstTheStandardLibrary(t *testing.T) {
	for _, name := range fixtures {
		data := fixture(t, name)
		f, err := Parse(name, data)
		require.NoError(t, err)
		want, err := elf.NewFile(bytes.NewReader(data))
		require.NoError(t, err)
		assert.NoError(t, f.Damage)
		assert.Equal(t, want.Machine, f.Machine)
		assert.Equal(t, "0123456789abcdef", f.BuildID())

		require.Len(t, f.Segments, len(want.Progs))
		for i, p := range want.Progs {
			assert.Equal(t, Segment{p.Type, p.Flags, p.Off, p.Vaddr, p.Filesz, p.Memsz, p.Align}, f.Segments[i])
		}
		for _, s := range want.Sections[1:] {
			if s.Type != elf.SHT_NOBITS {
				got, err := f.Data(f.Section(strings.Replace(s.Name, ".zdebug", ".debug", 1)))
				require.NoError(t, err)
				contents, _ := s.Data()
				assert.True(t, bytes.Equal(contents, got), "%s %s", name, s.Name)
			}
		}

		text := want.Section(".text")
		assert.True(t, bytes.HasPrefix(f.At(text.Addr), data[text.Offset:][:text.Size]))
		assert.Nil(t, f.At(1<<31))
	}
}

func TestDebugLink(t *testing.T) {
	f, err := Parse("f", fixture(t, "64le-zdebug"))
	require.NoError(t, err)
	name, crc := f.DebugLink()
	assert.Equal(t, "small.c", name)
	assert.Equal(t, crc32.ChecksumIEEE(fixture(t, name)), crc)
}

func TestClaimedSizes(t *testing.T) {
	for claim, says := range map[uint32]string{1 << 29: "limit on expansion", 1 << 20: "cannot be decompressed beyond"} {
		f, err := Parse("f", fixture(t, "32be-zlib"))
		require.NoError(t, err)
		s := f.Section(".debug_info")
		binary.BigEndian.PutUint32(f.Bytes[s.Offset+4:], claim)
		data, err := f.Data(s)
		assert.ErrorContains(t, err, "f: .debug_info: ")
		assert.ErrorContains(t, err, says)
		assert.Less(t, cap(data), 4096)
	}
}

func readAll(f *File) {
	f.BuildID()
	f.DebugLink()
	f.AltLink()
	for i := range f.Sections[:min(len(f.Sections), 64)] {
		_, _ = f.Data(&f.Sections[i])
		f.At(f.Sections[i].Addr)
	}
}

func TestCutAtEveryLength(t *testing.T) {
	for _, name := range fixtures {
		data := fixture(t, name)
		for n := range len(data) {
			f, err := Parse(name, data[:n:n])
			if err == nil {
				readAll(f)
				require.NotEmpty(t, f.Segments)
				err = f.Damage
			}
			require.ErrorContains(t, err, name+": ", n)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range fixtures {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		if file, err := Parse("f", data); err == nil {
			readAll(file)
		}
	})
}
