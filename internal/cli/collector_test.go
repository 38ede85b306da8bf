package cli

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestThePacerKeepsItsHeadroomAtAnySize(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	var p pacer
	p.keep(&headroom{percent: 50, bytes: 8 << 20})
	for live, want := range map[uint64]int{0: 250, 4 << 20: 250, 16 << 20: 100, 1 << 30: 50} {
		p.pace(live)
		assert.Equal(t, want, debug.SetGCPercent(100), "with %d bytes live", live)
	}
}

func TestTheUsersPaceIsLeftAlone(t *testing.T) {
	for _, variable := range []string{"GOGC", "GOMEMLIMIT"} {
		t.Run(variable, func(t *testing.T) {
			defer debug.SetGCPercent(debug.SetGCPercent(70))
			t.Setenv(variable, "off")
			newPacer().keep(&indexHeadroom)
			assert.Equal(t, 70, debug.SetGCPercent(70))
		})
	}
}
