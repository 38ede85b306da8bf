package sample

import (
	"cmp"
	"strings"

	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/runtimes"
	"github.com/symreplay/symreplay/unwind"
)

const (
	cgoFlags = `CGO_CFLAGS="-O2 -g -fno-omit-frame-pointer"`

	remedyStackCopies = "record with --call-graph dwarf"
	remedyDeadChain   = "-g cannot get past code without frame pointers; " + remedyStackCopies + ", or build that code with -fno-omit-frame-pointer"
	remedyDeepChain   = "the kernel records 127 frames at most; raise that with sysctl kernel.perf_event_max_stack=1024"
	remedyCgo         = "the Go callers of this C code lie on another stack; build with " + cgoFlags + ", and record with -g"
	remedyScheduler   = "Go's scheduler has left the goroutine's stack here, and no recording has its callers"
	remedyMovedAway   = "the runtime has moved the callers to its heap, as a JVM does for a virtual thread, and no recording has them"
)

// RemedyDeadInCgo is for a chain that dies in the C code of a Go program.
const RemedyDeadInCgo = "-g cannot get past C code without frame pointers, and a copy of the stack does not reach its Go callers; build with " +
	cgoFlags + ", and build its C libraries with that flag too"

// IsOfGo reports whether a stack's root is in Go's runtime.
func IsOfGo(st *Stack) bool {
	return st.Len() > 0 && strings.HasPrefix(outerFunction(st.At(st.Len()-1)), "runtime.")
}

// EndsInC reports whether the last frame of a Go program's stack is in code that is not Go's.
func EndsInC(s *Sample) bool {
	if len(s.Stack) == 0 || strings.Contains(s.Stack[len(s.Stack)-1].Module, "/ld-") { // The loader runs before any Go.
		return false
	}
	frames := s.Stack[len(s.Stack)-1].Frames
	if len(frames) == 0 {
		return true
	}
	// C in a cgo comment has a .go file too, but no package in its name.
	file, name := frames[0].File, frames[0].Function
	return !strings.HasSuffix(file, ".s") && (!strings.HasSuffix(file, ".go") || !strings.Contains(name, "."))
}

func outerFunction(at *Location) string {
	if len(at.Frames) == 0 {
		return ""
	}
	return at.Frames[len(at.Frames)-1].Function
}

// isRecorded reports whether a frame came in a chain of frame pointers, or was put back into one.
func isRecorded(s *Sample, at *Location) bool {
	switch at.Method {
	case unwind.MethodCallSite, unwind.MethodCallTarget:
		return true
	case 0, unwind.MethodLR: // A profile keeps the stop of an unwound stack, but not its methods.
		return s.Stop == 0 || s.Stop == unwind.StopNoFramePointer || s.Stop == unwind.StopDepth && at.Method == 0
	}
	return false
}

// WasUnwound reports whether a stack was unwound from a copy of the thread's stack.
func WasUnwound(s *Sample) bool {
	switch s.Stop {
	case 0, unwind.StopNoFramePointer:
		return false
	case unwind.StopDepth, unwind.StopOtherStack: // A chain may have these too.
		return len(s.Stack) < 2 || s.Stack[len(s.Stack)-1].Method != 0
	}
	return true
}

// GapRemedy says what to do about FlagCallerInferred on s.Stack[i] of a recorded chain. It
// is empty for a stack that was unwound. runtime is that of the frame below, or nil.
func GapRemedy(s *Sample, i int, runtime *runtimes.Runtime) string {
	if i == 0 || !isRecorded(s, &s.Stack[i]) {
		return ""
	}
	const start, usual = "a caller may be missing here; ", "-g skips the caller of a function that has no frame; " + remedyStackCopies
	switch callee := &s.Stack[i-1].Result; {
	case callee.Origin == model.OriginBuiltin && runtime == nil: // Only a V8 log has builtins of no known runtime.
		return start + runtimes.V8.ChainGaps
	case len(s.Stack[i].Frames) > 0 && strings.HasPrefix(s.Stack[i].Frames[0].Function, "runtime.asmcgocall"):
		return start + "-g skips C functions without frame pointers; build with " + cgoFlags
	case lacksFile(callee):
		return start + model.MissRemedy(callee, runtime)
	case model.InJITCode(callee):
		return start + cmp.Or(model.RemediesOf(runtime).ChainGaps, usual)
	}
	return start + usual
}

func lacksFile(res *model.Result) bool {
	return res.Reason == model.ReasonNoFile || res.Reason == model.ReasonWrongBuild || res.Reason == model.ReasonBadFile
}

// endRemedy is the remedy for the stops that depend on what the stack ends in, or empty.
func endRemedy(s *Sample, runtime *runtimes.Runtime) string {
	last := &s.Stack[len(s.Stack)-1]
	switch s.Stop {
	case unwind.StopDepth:
		if isRecorded(s, last) {
			return remedyDeepChain
		}
	case unwind.StopNoFramePointer:
		if own := model.RemediesOf(model.RuntimeOf(&last.Result, runtime)).ChainGaps; own != "" && model.InJITCode(&last.Result) {
			return "the chain ends in JIT code; " + own
		}
	case unwind.StopOtherStack:
		for i := range s.Stack {
			if at := &s.Stack[i].Result; model.InJITCode(at) && len(at.Frames) > 0 && runtimes.FramesOf(at.Frames[0].Symbol).HidesCallers {
				return remedyMovedAway
			}
		}
		return goRemedies[strings.TrimSuffix(outerFunction(last), ".abi0")]
	}
	return ""
}

// goRemedies are by the function in which Go's runtime switches stacks.
var goRemedies = map[string]string{
	"runtime.asmcgocall": remedyCgo,
	"runtime.morestack":  remedyScheduler,
	"runtime.mcall":      remedyScheduler,
}
