package tally

import (
	"slices"

	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/runtimes"
	"github.com/symreplay/symreplay/internal/sample"
)

// Fold is a set of ways to charge a frame's time to the function that a
// programmer can change.
type Fold uint8

const (
	// FoldInlined charges inlined frames to the function that they were inlined into.
	FoldInlined Fold = 1 << iota
	// FoldInterpreter charges an interpreter's own native frames, named or not, to
	// the script's function that called them. The libraries that the interpreter
	// calls stay, and so does an interpreter that no script's function called.
	FoldInterpreter
)

// A Folder folds stacks for other outputs than a [Tally], which does so itself.
// It is for one goroutine at a time.
type Folder struct {
	Fold Fold

	interpreters map[[2]string]bool // by module and function
	hidden       []bool
	stack        sample.Stack
}

// Append appends to dst what is left of a stack, innermost first. The result shares
// its Frames with stack. For functions seen before it allocates nothing, if dst is large enough.
func (f *Folder) Append(dst, stack []sample.Location) []sample.Location {
	f.stack.Read(&sample.Sample{Stack: stack})
	for i, hidden := range Hidden(f, &f.stack) {
		if at := &stack[i]; !hidden {
			dst = append(dst, *at)
			dst[len(dst)-1].Frames = at.Frames[f.Fold.firstFrame(at):]
		}
	}
	return dst
}

// Hidden says of each address whether FoldInterpreter folds it into its caller.
// The outermost never is, nor one whose caller is in doubt. The slice is reused by the next call.
func Hidden(f *Folder, stack *sample.Stack) []bool {
	f.hidden = slices.Grow(f.hidden[:0], stack.Len())[:stack.Len()]
	clear(f.hidden)
	if f.Fold&FoldInterpreter == 0 {
		return f.hidden
	}
	forScript := false
	for i := stack.Len() - 1; i >= 0; i-- {
		if at := stack.Brief(i); at.Origin() == model.OriginJIT {
			forScript = at.Named()
		} else if forScript {
			forScript = stack.Brief(i+1).AllFlags()&model.FlagCallerInferred == 0 && f.inInterpreter(stack.At(i))
			f.hidden[i] = forScript
		}
	}
	return f.hidden
}

func (f *Folder) inInterpreter(at *sample.Location) bool {
	key := [2]string{at.Module}
	if n := len(at.Frames); n > 0 {
		key[1] = at.Frames[n-1].Function
	}
	is, known := f.interpreters[key]
	if !known {
		if f.interpreters == nil {
			f.interpreters = map[[2]string]bool{}
		}
		is = runtimes.IsInterpreter(key[0], key[1])
		f.interpreters[key] = is
	}
	return is
}

func (f Fold) firstFrame(at *sample.Location) int {
	if f&FoldInlined == 0 {
		return 0
	}
	return max(len(at.Frames)-1, 0)
}
