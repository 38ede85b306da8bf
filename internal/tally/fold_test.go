package tally

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/unwind"
)

func TestNothingIsFoldedIntoACallerInDoubt(t *testing.T) {
	s := sampleOf("Builtins_LoadIC", "Builtins_ArrayMap", "JS:*f")
	s.Stack[2].Origin = model.OriginJIT
	folder := Folder{Fold: FoldInterpreter}
	assert.Equal(t, []bool{true, true, false}, hidden(&folder, s))
	s.Stack[1].Flags = model.FlagCallerInferred
	assert.Equal(t, []bool{false, true, false}, hidden(&folder, s))
	s.Stack[1].Flags, s.Stack[2].Flags = 0, model.FlagCallerInferred
	assert.Equal(t, []bool{false, false, false}, hidden(&folder, s))
}

func TestCgoIsAdvisedOnInGoProgramsAlone(t *testing.T) {
	for root, isGo := range map[string]bool{"runtime.goexit": true, "main": false} {
		var a Advisor
		whole, dead := sampleOf("f", root), sampleOf("hash")
		whole.PID, dead.PID, dead.Stop = 7, 7, unwind.StopNoFramePointer
		dead.Stack[0].Frames[0].File = "app.go" // as for C in a cgo comment
		a.Add(whole)
		a.Add(dead)
		remedy := a.Remedies(sample.Summary{}).Stops[unwind.StopNoFramePointer]
		assert.Contains(t, remedy, "-fno-omit-frame-pointer")
		assert.Equal(t, isGo, remedy == sample.RemedyDeadInCgo)
	}
}

func hidden(f *Folder, s *sample.Sample) []bool {
	var stack sample.Stack
	stack.Read(s)
	return Hidden(f, &stack)
}
