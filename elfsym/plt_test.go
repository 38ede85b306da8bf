package elfsym_test

import (
	"bytes"
	"debug/elf"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryKindOfPLT(t *testing.T) {
	want := []string{"one@plt", "two@plt", "taken@plt", "geo::area(int)@plt", "picked@plt"}
	for line := range strings.Lines(string(readFixture(t, "plt/calls.txt"))) {
		fields := strings.Fields(line)
		t.Run(fields[0], func(t *testing.T) {
			f := openFixture(t, "plt/"+fields[0])
			require.Len(t, fields[1:], len(want))
			for i, field := range fields[1:] {
				addr, err := strconv.ParseUint(field, 0, 64)
				require.NoError(t, err)
				checkPieces(t, f, addr, []piece{{8, want[i]}})
				start, end, _ := f.Bounds(addr)
				assert.Equal(t, addr, start, want[i])
				assert.Contains(t, []uint64{8, 12, 16, 24, 32}, end-start, want[i])
			}
		})
	}
}

// With IBT the entries of .plt run only until a call is bound, and say which one
// they are by an index.
func TestLazyHalvesOfStubs(t *testing.T) {
	for _, path := range []string{"plt/amd64-bfd-ibt.so", "plt/amd64-lld-ibt.so", "plt/386-bfd-ibt.so"} {
		f := openFixture(t, path)
		lazy, second := sectionOf(t, path, ".plt"), sectionOf(t, path, ".plt.sec")
		assert.Empty(t, f.Lookup(lazy.Addr, nil).Frames, "the header")
		for at := uint64(0); at+16 < lazy.Size; at++ {
			got := brief(f.Lookup(lazy.Addr+16+at, nil))
			require.Equal(t, brief(f.Lookup(second.Addr+at, nil)), got, "%s +%d", path, at)
			require.True(t, strings.HasSuffix(got, "@plt"), got)
		}
	}
}

func sectionOf(t testing.TB, path, name string) elf.SectionHeader {
	t.Helper()
	f, err := elf.NewFile(bytes.NewReader(readFixture(t, path)))
	require.NoError(t, err)
	s := f.Section(name)
	require.NotNil(t, s, name)
	return s.SectionHeader
}
