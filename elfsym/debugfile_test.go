package elfsym_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/elfsym"
)

func placeFile(t *testing.T, path string, data []byte) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, data, 0o644))
	return path
}

func collectWarnings(into *[]string) elfsym.Option {
	return elfsym.WithWarnings(func(err error) { *into = append(*into, err.Error()) })
}

func TestDebugFileIsFoundWhereDistributionsPutIt(t *testing.T) {
	id := openFixture(t, "debugfile/id.so").BuildID()
	require.Len(t, id, 40)
	for _, c := range []struct{ name, place string }{
		{"id", "usr/bin/id.debug"},
		{"id", "usr/bin/.debug/id.debug"},
		{"id", "usr/lib/debug/usr/bin/id.debug"},
		{"id", "usr/lib/debug/.build-id/" + id[:2] + "/" + id[2:] + ".debug"},
		{"crc", "usr/bin/crc.debug"},
	} {
		t.Run(c.place, func(t *testing.T) {
			root, fixture := t.TempDir(), "debugfile/"+c.name
			debugPath := placeFile(t, filepath.Join(root, c.place), readFixture(t, fixture+".debug"))
			path := placeFile(t, filepath.Join(root, "usr/bin/lib.so"), readFixture(t, fixture+".so"))
			var warnings []string
			f, err := elfsym.Open(path, elfsym.WithDebugDirs(filepath.Join(root, "usr/lib/debug")), collectWarnings(&warnings))
			require.NoError(t, err)
			defer func() { assert.NoError(t, f.Close()) }()

			res := f.Lookup(addrOfSymbol(t, fixture+".debug", "hidden"), nil)
			require.Equal(t, "hidden", brief(res))
			assert.Equal(t, 1, res.Frames[0].Line)
			name, _ := f.DebugFile()
			assert.Equal(t, debugPath, name)
			assert.Empty(t, warnings)
		})
	}
}

func TestDebugFileOfAnotherBuildIsRefused(t *testing.T) {
	other := readFixture(t, "debugfile/other.debug")
	for _, c := range []struct {
		name  string
		debug []byte
		want  string
	}{
		{"id", other, "of another build (build ID "},
		{"crc", other, "of another build (its checksum"},
		{"id", readFixture(t, "symbols/aarch64.so"), "for another machine"},
		{"id", readFixture(t, "debugfile/id.debug")[:1200], "section headers"},
		{"id", []byte("<html>Not found</html>"), "ELF"},
	} {
		t.Run(c.want, func(t *testing.T) {
			dir := t.TempDir()
			placeFile(t, filepath.Join(dir, c.name+".debug"), c.debug)
			var warnings []string
			f, err := elfsym.Open(placeFile(t, filepath.Join(dir, "lib.so"), readFixture(t, "debugfile/"+c.name+".so")), collectWarnings(&warnings))
			require.NoError(t, err)
			defer func() { assert.NoError(t, f.Close()) }()

			res := f.Lookup(addrOfSymbol(t, "debugfile/"+c.name+".debug", "hidden"), nil)
			assert.Equal(t, elfsym.ReasonStripped, res.Reason)
			require.ErrorContains(t, res.Err, c.want)
			assert.ErrorContains(t, res.Err, c.name+".debug")
			assert.Equal(t, []string{res.Err.Error()}, warnings)
			assert.Equal(t, "exported", brief(f.Lookup(addrOfSymbol(t, "debugfile/"+c.name+".debug", "exported"), nil)))
		})
	}
}

func TestSuppliedDebugFilesAreChecked(t *testing.T) {
	for supplied, want := range map[string]string{"id.debug": "hidden", "other.debug": "stripped: between the start of .text and exported"} {
		var asked []elfsym.DebugRef
		f, err := elfsym.New("lib.so", readFixture(t, "debugfile/id.so"), elfsym.WithDebugFiles(func(ref elfsym.DebugRef) (string, []byte, error) {
			asked = append(asked, ref)
			return supplied, readFixture(t, "debugfile/"+supplied), nil
		}))
		require.NoError(t, err)
		assert.Equal(t, want, brief(f.Lookup(addrOfSymbol(t, "debugfile/id.debug", "hidden"), nil)))
		assert.Equal(t, []elfsym.DebugRef{{BuildID: f.BuildID(), Link: "id.debug", From: "lib.so"}}, asked)
	}
}

func TestNewLeavesTheFileSystemAlone(t *testing.T) {
	f, err := elfsym.New("testdata/debugfile/id.so", readFixture(t, "debugfile/id.so"))
	require.NoError(t, err)
	name, _ := f.DebugFile()
	assert.Empty(t, name)
}

func TestMiniDebugInfo(t *testing.T) {
	for _, path := range []string{"debugfile/mini.so", "debugfile/mini-blocks.so"} {
		f := openFixture(t, path)
		for _, name := range []string{"hidden", "exported"} {
			assert.Equal(t, name, brief(f.Lookup(addrOfSymbol(t, "debugfile/id.debug", name), nil)), path)
		}
	}
}

func TestMiniDebugInfoBeyondTheLimits(t *testing.T) {
	sound := readFixture(t, "debugfile/mini.so")
	s := sectionOf(t, "debugfile/mini.so", ".gnu_debugdata")
	stream := sound[s.Offset:][:s.Size]
	blockEnd := 12 + 4*(int(stream[12])+1)

	hugeDictionary := bytes.Clone(stream)
	hugeDictionary[12+bytes.Index(stream[12:blockEnd], []byte{0x21, 1})+2] = 39
	// Chunks that each claim 2 MiB from one byte.
	bomb := append(bytes.Clone(stream[:blockEnd]), bytes.Repeat([]byte{0x9f, 0xff, 0xff, 0, 0, 0}, 200)...)
	damaged := bytes.Clone(stream)
	damaged[len(damaged)/2] ^= 0x55

	for want, packed := range map[string][]byte{"a dictionary of": hugeDictionary, "limit on MiniDebugInfo": append(bomb, 0), ".gnu_debugdata": damaged} {
		var warnings []string
		f, err := elfsym.New("lib.so", withSection(t, sound, ".gnu_debugdata", packed), collectWarnings(&warnings))
		require.NoError(t, err)
		assert.ErrorContains(t, f.Lookup(addrOfSymbol(t, "debugfile/id.debug", "hidden"), nil).Err, want)
		assert.Equal(t, "exported", brief(f.Lookup(addrOfSymbol(t, "debugfile/id.debug", "exported"), nil)))
		assert.Len(t, warnings, 1)
	}
}
