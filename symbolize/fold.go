package symbolize

import (
	"strings"

	"github.com/symreplay/symreplay/internal/text"
)

// Fold is a set of ways to charge a frame's time to the function that a
// programmer can change.
type Fold uint8

const (
	// FoldInlined charges inlined frames to the function that they were inlined into.
	FoldInlined Fold = 1 << iota
	// FoldInterpreter charges an interpreter's own native frames, named or not, to
	// the script's function that they ran for. Those with no such function outside
	// them stay, and so do the libraries that the interpreter calls.
	FoldInterpreter
)

// Apply appends to dst what is left of a stack, innermost first. The result shares
// its Frames with stack. It allocates nothing if dst has room.
func (f Fold) Apply(dst, stack []Location) []Location {
	script := f.outermostScript(stack)
	for i := range stack {
		if at := &stack[i]; i >= script || !inInterpreter(&at.Result) {
			dst = append(dst, *at)
			dst[len(dst)-1].Frames = at.Frames[f.firstFrame(at):]
		}
	}
	return dst
}

// outermostScript returns the index below which an interpreter's frames are folded.
func (f Fold) outermostScript(stack []Location) int {
	for i := len(stack) - 1; i > 0 && f&FoldInterpreter != 0; i-- {
		if stack[i].Origin == OriginJIT && len(stack[i].Frames) > 0 {
			return i
		}
	}
	return 0
}

func (f Fold) firstFrame(at *Location) int {
	if f&FoldInlined == 0 {
		return 0
	}
	return max(len(at.Frames)-1, 0)
}

func inInterpreter(res *Result) bool {
	return res.Origin == OriginNative && strings.HasPrefix(strings.TrimPrefix(text.BaseName(res.Module), "lib"), "python")
}
