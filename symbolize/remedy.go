package symbolize

import (
	"cmp"
	"errors"
	"strings"

	"github.com/symreplay/symreplay/internal/runtimes"
	"github.com/symreplay/symreplay/unwind"
)

// The general remedies, which docs/reasons.md lists too. A runtime's own, and one
// that comes with a miss's error, take their place.
var (
	reasonRemedies = map[Reason]string{
		ReasonUnmapped:    "no code is known there at that time; record from the program's start",
		ReasonNoFile:      "give --root with a copy of the files, or --debuginfod; for the kernel, --kallsyms",
		ReasonWrongBuild:  "the file has changed since; give --root with the build that ran",
		ReasonBadFile:     "give --root with an intact ELF copy of the file",
		ReasonStripped:    "install its debug package, or give --debuginfod",
		ReasonGap:         `keep local symbols and add .size; "symreplay audit" lists the code without a symbol`,
		ReasonNoJITMap:    "have the runtime write a map: node --perf-prof, java -XX:+DumpPerfMapAtExit, python -X perf, DOTNET_PerfMapEnabled=1",
		ReasonNotInJITMap: "the runtime announced no code there at that time; if this is a perf map, use a jitdump or more snapshots",
		ReasonUnknownMove: "log from the program's start, or run node with --nocompact-code-space",
	}
	flagRemedies = map[Flags]string{
		FlagSizeInferred:   `the symbol has no .size, so it may end sooner; "symreplay audit" lists these`,
		FlagNameInferred:   "no record names this code at this address; the name comes from other evidence",
		FlagAmbiguous:      `the code there changed and the map cannot say when; "symreplay script" gives the other names. Use a jitdump, or more snapshots`,
		FlagClockMismatch:  "the map's clock is not the recording's; record with perf record -k mono",
		FlagUnverified:     "nothing shows that this is the file that ran; record with perf record --buildid-mmap, or give --root with the build that ran",
		FlagCallerInferred: "a caller may be missing here; supply any file that is missing, and build with unwind tables",
	}
	stopRemedies = map[unwind.Stop]string{
		unwind.StopNoInfo:     `the code has no unwind information; "symreplay audit" lists such code`,
		unwind.StopCantUnwind: "build that ARM code with -funwind-tables",
		unwind.StopStackCut:   "the copy of the stack ends early; record more with --call-graph dwarf,65528",
		unwind.StopOtherStack: "the callers lie on another stack, which no copy reaches; record with -g, which follows frame pointers across stacks",
		unwind.StopUnmapped:   "a caller lies where no code is known; record from the program's start",
		unwind.StopNoProgress: "the stack loops or was being switched",
		unwind.StopDepth:      "the stack is deeper than the limit on frames",
		unwind.StopBadInfo:    "the unwind information is damaged, or needs a register that was not recorded",
	}
)

const (
	remedyV8Log        = "the log has no code there at that time; run with --prof from the start, and keep the whole log"
	remedyV8Unverified = "a V8 log has no build IDs; read it on the machine that made it, before its binaries change"
	remedyDyldCache    = "macOS keeps its system libraries in the dyld shared cache, which is not read"
	remedyBadChain     = "build with frame pointers, or record with --call-graph dwarf"
	remedyJITStack     = "have the runtime keep frame pointers, or write a jitdump, which has the instructions"
	remedyForeignMap   = "the JIT map may be another process's; if it is this one's, give it with --perfmap"
	remedyCutDump      = "the jitdump ends before these samples, so its code may have been replaced; read it after the program has ended normally"
	remedyFolded       = `equal functions share this code; "symreplay script" gives the other names. Link with --icf=none, and compile with -fno-ipa-icf`
	remedyJVMTimes     = `the JVM's times are not exact enough to tell which method lay there; "symreplay script" gives the other names`
	remedyCutLog       = "the JVM's log ends before these samples, so its code may have been replaced; read it after java has ended normally"
)

// A remediable error is the cause of a miss that knows what to do about itself.
type remediable interface {
	error
	Remedy() string
}

type remedyError struct {
	error
	remedy string
}

func (e *remedyError) Remedy() string { return e.remedy }
func (e *remedyError) Unwrap() error  { return e.error }

// Remedy says what to do about a miss, or about each flag of a name, in the words
// of the symreplay command. It is empty for a sure name, and for a Reason of the
// caller's own unless Err has a method "Remedy() string". The wording may change.
//
// An Advisor can say more, since it knows which runtime each process has.
func (r *Result) Remedy() string {
	if len(r.Frames) == 0 {
		return r.missRemedy(nil)
	}
	var remedies []string
	for rest := r.Flags; rest != 0; rest &= rest - 1 {
		if remedy := r.flagRemedy(rest&-rest, r.runtime(nil)); remedy != "" {
			remedies = append(remedies, remedy)
		}
	}
	return strings.Join(remedies, "; ")
}

// Remedy says what to do about s.Stop, as Result.Remedy does for an address. It is
// empty for a stack that is whole, or that was not unwound.
func (s *Sample) Remedy() string { return s.stopRemedy(nil) }

// runtime returns the runtime that generated r's code, or else that of its process.
func (r *Result) runtime(ofProcess *runtimes.Runtime) *runtimes.Runtime {
	if len(r.Frames) == 0 || r.Origin != OriginJIT && r.Origin != OriginBuiltin {
		return ofProcess
	}
	_, own := runtimes.Split(r.Frames[0].Symbol)
	return cmp.Or(own, ofProcess)
}

// inJITCode reports whether the address is in generated code, named or not.
func (r *Result) inJITCode() bool {
	return r.Origin == OriginJIT || r.Origin == OriginBuiltin || r.Reason == ReasonNoJITMap || r.Reason == ReasonNotInJITMap
}

func remediesOf(runtime *runtimes.Runtime) *runtimes.Remedies {
	if runtime == nil {
		return new(runtimes.Remedies)
	}
	return &runtime.Remedies
}

func (r *Result) missRemedy(runtime *runtimes.Runtime) string {
	if cause, ok := errors.AsType[remediable](r.Err); ok {
		return cause.Remedy()
	}
	own, general := remediesOf(runtime), reasonRemedies[r.Reason]
	_, inDump := runtimes.DumpPID(r.Module)
	switch {
	case runtimes.IsAssembly(r.Module):
		return runtimes.PrecompiledRemedy
	case r.Reason == ReasonNoFile && inDyldCache(r.Module):
		return remedyDyldCache
	case r.Reason == ReasonNoJITMap:
		return cmp.Or(own.NoMap, general)
	case r.Reason == ReasonNotInJITMap && inDump:
		return cmp.Or(own.NotInDump, "the runtime announced no code there at that time; if it buffers its jitdump, read that after it has ended")
	case r.Reason == ReasonNotInJITMap && r.Module != "":
		return cmp.Or(own.NotInMap, general)
	}
	return general
}

func inDyldCache(file string) bool {
	return strings.HasPrefix(file, "/System/") || strings.HasPrefix(file, "/usr/lib/") && strings.HasSuffix(file, ".dylib")
}

func (r *Result) flagRemedy(flag Flags, runtime *runtimes.Runtime) string {
	own, general := remediesOf(runtime), flagRemedies[flag]
	_, inDump := runtimes.DumpPID(r.Module)
	_, inMap := runtimes.MapPID(r.Module)
	switch {
	case flag == FlagAmbiguous && r.Origin == OriginNative:
		return remedyFolded
	case !r.inJITCode():
	case flag == FlagCallerInferred:
		return "a caller may be missing here; " + cmp.Or(own.StackStops, remedyJITStack)
	case flag == FlagUnverified && r.Offset == 0:
		return remedyForeignMap
	case flag == FlagAmbiguous && !inMap && runtime == runtimes.HotSpot && r.Flags&FlagClockMismatch == 0:
		return remedyJVMTimes
	case flag == FlagAmbiguous && inMap:
		return cmp.Or(own.Ambiguous, general)
	case flag == FlagNameInferred && inMap:
		return cmp.Or(own.Snapshot, general)
	case flag == FlagNameInferred && inDump:
		return remedyCutDump
	case flag == FlagNameInferred && runtime == runtimes.HotSpot && r.Frames[0].Tier != "": // only its log gives tiers
		return remedyCutLog
	case flag == FlagNameInferred:
		return cmp.Or(own.Snapshot, general)
	}
	return general
}

func (s *Sample) stopRemedy(runtime *runtimes.Runtime) string {
	general := stopRemedies[s.Stop]
	if len(s.Stack) == 0 || s.Stop != unwind.StopNoInfo && s.Stop != unwind.StopUnmapped && s.Stop != unwind.StopNoProgress {
		return general
	}
	// The step that failed is the one out of the last frame that is code.
	last := &s.Stack[len(s.Stack)-1].Result
	if last.Reason == ReasonUnmapped && len(s.Stack) > 1 {
		last = &s.Stack[len(s.Stack)-2].Result
	}
	switch {
	case runtimes.IsAssembly(last.Module), last.Reason == ReasonNoFile, last.Reason == ReasonWrongBuild, last.Reason == ReasonBadFile:
		return last.missRemedy(runtime)
	case last.inJITCode():
		return "the stack ends in JIT code; " + cmp.Or(remediesOf(last.runtime(runtime)).StackStops, remedyJITStack)
	}
	return general
}
