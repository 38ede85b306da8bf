package exidx

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/ruletext"
)

func unhex(t testing.TB, text string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return b
}

func TestDecode(t *testing.T) {
	for _, c := range []struct{ name, opcodes, want string }{
		{"nothing", "", "sp=sp pc=lr"},
		{"finish ends it", "b0 3f", "sp=sp pc=lr"},
		{"add", "00 3f", "sp=sp+260 pc=lr"},
		{"subtract", "97 41", "sp=r7-8 pc=lr"},
		{"long add", "b2 81 01", "sp=sp+1032 pc=lr"},
		{"pop by mask", "84 81", "r4=[sp] r11=[sp+4] sp=sp+12 pc=[sp+8]"},
		{"pop pc and lr", "8c 00", "sp=sp+8 pc=[sp+4]"},
		{"pop sp", "86 80", "r11=[sp] sp=[sp+4] pc=[sp+8]"},
		{"pop a range", "a1", "r4=[sp] r5=[sp+4] sp=sp+8 pc=lr"},
		{"pop a range and lr", "a8", "r4=[sp] sp=sp+8 pc=[sp+4]"},
		{"pop arguments", "b1 0a", "sp=sp+8 pc=lr"},
		{"varargs", "84 00 02", "sp=sp+16 pc=[sp]"},
		{"through a saved pointer", "81 00 9c 84 00", "via=[sp] sp=via+4 pc=[via]"},
		{"VFP by fstmfdx", "b3 12", "sp=sp+28 pc=lr"},
		{"VFP d8 up by fstmfdx", "b9", "sp=sp+20 pc=lr"},
		{"VFP d16 up", "c8 01", "sp=sp+16 pc=lr"},
		{"VFP", "c9 82", "sp=sp+24 pc=lr"},
		{"VFP d8 up", "d7", "sp=sp+64 pc=lr"},
		{"iWMMXt wR10 up", "c5", "sp=sp+48 pc=lr"},
		{"iWMMXt", "c6 21", "sp=sp+16 pc=lr"},
		{"iWMMXt control", "c7 0d", "sp=sp+12 pc=lr"},
		{"authentication code", "b4 b5 84 00", "sp=sp+8 pc=[sp+4]"},
	} {
		rule, err := Decode(unhex(t, c.opcodes))
		require.NoError(t, err, c.name)
		assert.Equal(t, c.want, ruletext.ARM(&rule), c.name)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for want, all := range map[error][]string{
		ErrCantUnwind: {"80 00", "01 80 00"},
		errSpare:      {"9d", "9f", "b1 00", "b1 10", "b6", "b7", "c7 00", "c7 f0", "ca", "cf", "d8", "ff"},
		errCut:        {"84", "b1", "b2", "b2 80", "b3", "c6", "c9"},
		errHuge:       {"b2 ff ff ff ff 7f"},
		errTooDeep:    {"82 00 82 00 00"},
	} {
		for _, opcodes := range all {
			_, err := Decode(unhex(t, opcodes))
			assert.ErrorIs(t, err, want, opcodes)
		}
	}
	_, err := Decode(unhex(t, "01 b6"))
	assert.EqualError(t, err, "opcode 0xb6 at byte 1: it is reserved")
}
