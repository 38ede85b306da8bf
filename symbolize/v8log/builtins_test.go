package v8log

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCopyOfTheBuiltins(t *testing.T) {
	const codeRange, block, count = 0x7f00_0000_0000, 0x180_0000, 1000
	const byRule = codeRange + 512<<20 - 3*pageSize // the block is 0x9c400 bytes
	for name, c := range map[string]struct {
		copyStart uint64
		ticks     uint64
		named     bool
	}{
		"where V8's rule puts it":       {byRule, 3, true},
		"elsewhere, with many ticks":    {codeRange + 300<<20, 200, true},
		"elsewhere, with too few ticks": {codeRange + 300<<20, 5, false},
		"a page off the rule":           {byRule - pageSize, 30, false},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLog(node20).linef("shared-library,/bin/node,0x400000,0x2600000,0").linef("new,CodeRange,%#x,0", uint64(codeRange))
			l.tick(block) // before it is announced
			for i := range count {
				l.linef("code-creation,Builtin,2,%d,%#x,500,B%d", l.now, block+i*640, i)
			}
			want := []string{"B0"}
			for i := range c.ticks {
				n := 500 + i*7%500
				l.tick(c.copyStart + n*640 + i*37%500)
				want = append(want, fmt.Sprintf("B%d name-inferred", n))
				if !c.named {
					want[len(want)-1] = "!not-in-jit-map"
				}
			}
			r := read(t, l.String())
			assert.Equal(t, want, r.stacks())
			assert.Contains(t, r.notes(), fmt.Sprintf("%d ticks fell in", c.ticks))
			assert.Contains(t, r.notes(), "--no-short-builtin-calls")
			if !c.named {
				assert.Equal(t, regionCopy, r.samples[1].Stack[0].Region)
			}
		})
	}
}

func TestAnAddonIsNotTakenForTheCopy(t *testing.T) {
	const codeRange, stateExternal = 0x7f00_0000_0000, 6
	l := newLog(node20).linef("shared-library,/bin/node,0x400000,0x2600000,0").linef("new,CodeRange,%#x,0", uint64(codeRange))
	l.linef("code-creation,Builtin,2,1,0x1800000,5000,B")
	l.tickIn(stateExternal, codeRange+512<<20-pageSize+8).tick(codeRange + 600<<20).tick(codeRange + 600<<20 + 8)
	r := read(t, l.String())
	assert.Equal(t, []string{"!unmapped", "!unmapped", "!unmapped"}, r.stacks())
	assert.Contains(t, r.notes(), "3 ticks fell outside all logged code and libraries")
}
