package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDiff(t *testing.T) {
	const after = "1000 10 stays\n2000 20 young\n5000 10 mover\n6000 10 \x1bcomes\n"
	before := fileWith(t, "before.map", "1000 10 stays\n2000 10 old\n3000 10 mover\n4000 10 goes\n")
	assert.Equal(t, `replaced  0x2000+0x10 old  by  0x2000+0x20 young
moved     0x3000+0x10 mover  to  0x5000
vanished  0x4000+0x10 goes
appeared  0x6000+0x10 \x1bcomes
1 appeared, 1 moved, 1 vanished, 1 replaced
`, succeed(t, after, "diff", before, "-"))
	assert.JSONEq(t, `{"appeared": [], "replaced": [], "vanished": [{"before": {"addr": "0x4000", "size": 16, "name": "goes"}}],
		"moved": [{"before": {"addr": "0x3000", "size": 16, "name": "mover"}, "after": {"addr": "0x5000", "size": 16, "name": "mover"}}]}`,
		succeed(t, "1000 10 stays\n2000 10 old\n5000 10 mover\n", "diff", "--json", before, "-"))
}
