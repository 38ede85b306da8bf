package object

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// archiveOfLibrary returns an archive, the library in it, and where that lies.
func archiveOfLibrary(t testing.TB) (archive, library []byte, offset uint64) {
	library, err := os.ReadFile("../../elfsym/testdata/debugfile/id.so")
	require.NoError(t, err)
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	for _, m := range []struct {
		name   string
		method uint16
		data   []byte
	}{{"classes.dex", zip.Store, []byte("dex\n035\x00")}, {"packed.so", zip.Deflate, library}, {"lib/x86_64/libid.so", zip.Store, library}} {
		w, err := z.CreateHeader(&zip.FileHeader{Name: m.name, Method: m.method})
		require.NoError(t, err)
		_, err = w.Write(m.data)
		require.NoError(t, err)
	}
	require.NoError(t, z.Close())
	return b.Bytes(), library, uint64(bytes.LastIndex(b.Bytes(), library))
}

func TestMemberOfArchive(t *testing.T) {
	archive, library, offset := archiveOfLibrary(t)
	dir := t.TempDir()
	path := filepath.Join(dir, "base.apk")
	require.NoError(t, os.WriteFile(path, archive, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "outside.so"), library, 0o600))
	plain, err := New("plain", library, Part{})
	require.NoError(t, err)
	text := plain.Section(".text").Addr
	textOffset, _ := plain.AddrToOffset(text)

	for name, base := range map[string]uint64{path: offset, path + "!/lib/x86_64/libid.so": 0} {
		o, err := Open(name, Part{Offset: base + textOffset}, nil)
		require.NoError(t, err)
		addr, _ := o.OffsetToAddr(base + textOffset)
		assert.Equal(t, []any{text, plain.BuildID, plain.At(text)}, []any{addr, o.BuildID, o.At(text)})
		o.Close()
	}
	for member, want := range map[string]string{
		"":                "name a library in it",
		"!/packed.so":     "it is compressed",
		"!/classes.dex":   "not an ELF file",
		"!/../outside.so": "no readable member",
	} {
		_, err := Open(path+member, Part{}, nil)
		assert.ErrorContains(t, err, want)
	}
	for n := range len(archive) - 1 {
		_, err := New("cut.apk", archive[:n], Part{Offset: offset})
		require.ErrorContains(t, err, "cut.apk: ")
	}
}

func FuzzArchive(f *testing.F) {
	archive, _, offset := archiveOfLibrary(f)
	f.Add(archive, offset)
	f.Fuzz(func(_ *testing.T, data []byte, offset uint64) {
		if o, err := New("base.apk", data, Part{Offset: offset}); err == nil {
			for _, s := range o.Segments {
				o.At(s.Addr)
			}
		}
	})
}
