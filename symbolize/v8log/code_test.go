package v8log

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listed(t *testing.T, log string) (list []string) {
	r, err := NewReader("v8.log", strings.NewReader(log))
	require.NoError(t, err)
	defer r.Close()
	for c := range r.JITCode(0) {
		list = append(list, fmt.Sprintf("%s|%s|%x<%x", c.Function, c.Tier, c.Start, c.MovedFrom))
	}
	return list
}

func TestCodeIsListedWithWholeNames(t *testing.T) {
	assert.Equal(t, []string{"f|turbofan|1000<0", "f|turbofan|3000<1000", "geo::spin(unsigned int, int)|liftoff|2000<0"}, listed(t, `v8-version,11,3,244,8,-node.38,0
code-creation,JS,13,1,0x1000,64,f /a.js:1:1,0x10,*
code-creation,JS,4,2,0x2000,64,geo::spin(unsigned int\x2C int),0x20,
code-move,0x1000,0x3000
`))
}

func TestAnUnknownLineJoinsNoName(t *testing.T) {
	for _, name := range []string{`"spin a.js:1"`, `spin a.js:1`} {
		assert.Equal(t, []string{"spin||1000<0"}, listed(t, "code-creation,LazyCompile,0,0x1000,200,"+name+"\nother-event,0x30,0x40\n"))
	}
}
