package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/symreplay/symreplay/symbolize"
)

func TestStackLinesNoticeEveryChange(t *testing.T) {
	var lines stackLines
	stack := make([]symbolize.Location, 1)
	at := &stack[0]
	for _, change := range []func(){
		func() {},
		func() { at.Addr = 0x10 },
		func() { at.Reason = symbolize.ReasonGap },
		func() { at.Region = "between f and g" },
		func() { at.Module = "app" },
		func() { at.Frames = []symbolize.Frame{{Function: "f"}} },
		func() { at.Frames[0].Function = "g" },
		func() { at.Frames[0].File = "g.c" },
		func() { at.Frames[0].Line = 3 },
		func() { at.Flags = symbolize.FlagAmbiguous },
		func() { at.Candidates = []string{"h"} },
	} {
		change()
		assert.Equal(t, string(appendLocation(nil, at)), string(lines.append(nil, stack)))
	}
}
