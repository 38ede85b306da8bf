package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABatchPrintsWhatSingleLookupsDo(t *testing.T) {
	const binary = "../naming/dwarf/testdata/bin/gcc-zlib"
	for _, flags := range []string{"", "--json --return", "--offsets --json"} {
		args := append([]string{"lookup", "--binary", binary}, strings.Fields(flags)...)
		var asked, want strings.Builder
		for i := range 60 {
			line := fmt.Sprintf("%#x\n", i*37%60*16)
			if i == 40 {
				line = "nosuch+0x4\n"
			}
			asked.WriteString(line)
			want.WriteString(succeed(t, line, args...))
		}
		assert.Contains(t, want.String(), "geo::")
		assert.Equal(t, want.String(), succeed(t, asked.String(), args...), flags)
	}
}
