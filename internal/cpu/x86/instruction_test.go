package x86

import (
	"encoding/hex"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
)

func fromHex(t testing.TB, text string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return b
}

var samples = []string{
	"c3", "c2 0800", "48 b8 0102030405060708", "66 b8 0102", "66 81 c3 0102", "48 81 ec 00100000",
	"f6 c1 01", "f7 c1 01000000", "f7 d8", "8b 04 25 00000000", "8b 05 00000000", "8b 44 24 08", "41 8b 45 00",
	"a1 0102030405060708", "c8 0800 00", "f3 0f 1e fa", "66 2e 0f 1f 84 00 00000000", "66 0f 3a 0f c1 04",
	"66 0f 38 00 c1", "c5 f8 77", "c5 fd 70 c1 1b", "c4 e3 7d 39 c1 01", "62 f1 7c 48 10 44 24 01", "0f 84 00000000",
}

var samples32 = []string{"40", "60", "1e", "a1 01020304", "c5 03", "c5 f8 77", "62 01", "d4 0a", "65 ff 15 10000000", "cd 80"}

func TestLengths(t *testing.T) {
	var in instruction
	for long, texts := range map[bool][]string{true: samples, false: samples32} {
		for _, text := range texts {
			b := fromHex(t, text)
			assert.True(t, in.decode(append(b, 0xcc), long), text)
			assert.Equal(t, len(b), in.size, text)
			for n := range len(b) {
				assert.False(t, in.decode(b[:n], long), "%s cut to %d", text, n)
			}
		}
	}
}

func TestLengthsAgreeWithObjdump(t *testing.T) {
	for long, path := range map[bool]string{true: "unwind/amd64-gcc/prog", false: "unwind-hard/hard-386-gcc-stripped/prog"} {
		out, err := exec.Command(testenv.Tool(t, "x86_64-linux-gnu-objdump"), "-d", "--insn-width=15", testenv.Shared(t, path)).Output()
		require.NoError(t, err)
		var in instruction
		checked := 0
		for line := range strings.Lines(string(out)) {
			// objdump joins fwait (9b) to the instruction after it.
			if f := strings.Split(line, "\t"); len(f) == 3 && !strings.HasPrefix(f[1], "9b") {
				b := fromHex(t, f[1])
				if !in.decode(b, long) || in.size != len(b) {
					t.Fatalf("%d bytes for %s", in.size, line)
				}
				checked++
			}
		}
		assert.Greater(t, checked, 100_000)
	}
}
