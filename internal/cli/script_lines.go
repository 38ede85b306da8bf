package cli

import (
	"slices"

	"github.com/symreplay/symreplay/symbolize"
)

// stackLines holds the text of the previous stack, by depth from its outer end.
// Most callers are the same from one sample to the next, and comparing them is
// several times cheaper than escaping their names again.
type stackLines []stackLine

type stackLine struct {
	at   symbolize.Location
	text []byte
}

func (lines *stackLines) append(b []byte, stack []symbolize.Location) []byte {
	for len(*lines) < len(stack) {
		*lines = append(*lines, stackLine{})
	}
	for i := range stack {
		at, line := &stack[i], &(*lines)[len(stack)-1-i]
		if !line.shows(at) {
			frames := append(line.at.Frames[:0], at.Frames...)
			line.at, line.text = *at, appendLocation(line.text[:0], at)
			line.at.Frames = frames
		}
		b = append(b, line.text...)
	}
	return b
}

// shows compares all that appendLocation prints.
func (l *stackLine) shows(at *symbolize.Location) bool {
	old := &l.at
	if old.Addr != at.Addr || len(old.Frames) != len(at.Frames) || l.text == nil {
		return false
	}
	for i := range at.Frames {
		if a, b := &old.Frames[i], &at.Frames[i]; a.Function != b.Function || a.File != b.File || a.Line != b.Line {
			return false
		}
	}
	return old.Module == at.Module && old.Flags == at.Flags && old.Reason == at.Reason && old.Region == at.Region &&
		slices.Equal(old.Candidates, at.Candidates)
}

func appendLocation(b []byte, at *symbolize.Location) []byte {
	b = append(appendHex(append(b, "\n\t"...), at.Addr), ' ')
	b = appendAnswer(b, &at.Result, "\n\t\tinlined in ")
	if at.Module != "" {
		b = append(appendPrintable(append(b, " ("...), at.Module), ')')
	}
	return b
}
