package procfs

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const maps = `00400000-00401000 r--p 00000000 fe:00 12                       /bin/a
00401000-00402000 r-xp 00001000 fe:00 12                       /my files/a\012b (deleted)
7f00000000-7f00001000 rwxp 00000000 00:00 0 
`

func TestParseMaps(t *testing.T) {
	list, err := parseMaps(maps)
	require.NoError(t, err)
	assert.Equal(t, []Mapping{
		{0x401000, 0x402000, 0x1000, "fe:00", 12, "/my files/a\nb (deleted)"},
		{0x7f00000000, 0x7f00001000, 0, "00:00", 0, ""},
	}, list)
	_, err = parseMaps(maps + "nonsense\n")
	assert.ErrorContains(t, err, "line 4")
}

func TestInnerPID(t *testing.T) {
	assert.Equal(t, 7, innerPID("Tgid:\t900\nNStgid:\t900\t31\t7\nNSpid:\t901\t32\t8\n", 901))
	assert.Equal(t, 900, innerPID("Tgid:\t900\n", 901))
}

func FuzzParseMaps(f *testing.F) {
	f.Add(maps)
	f.Fuzz(func(t *testing.T, text string) {
		if list, err := parseMaps(text); err != nil {
			assert.Empty(t, list)
		}
	})
}
