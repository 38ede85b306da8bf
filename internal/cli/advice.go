package cli

import (
	"errors"
	"strings"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

var reasonAdvice = map[symbolize.Reason]string{
	symbolize.ReasonUnmapped:    "no code is known there at that time; record from the program's start",
	symbolize.ReasonNoFile:      "give --root with a copy of the files, or --debuginfod; for the kernel, --kallsyms",
	symbolize.ReasonWrongBuild:  "the file has changed since; give --root with the build that ran",
	symbolize.ReasonBadFile:     "give --root with an intact ELF copy of the file",
	symbolize.ReasonStripped:    "install its debug package, or give --debuginfod",
	symbolize.ReasonGap:         `keep local symbols and add .size; "symreplay audit" lists the code without a symbol`,
	symbolize.ReasonNoJITMap:    "have the runtime write a map: node --perf-prof, java -XX:+DumpPerfMapAtExit, python -X perf, DOTNET_PerfMapEnabled=1",
	symbolize.ReasonNotInJITMap: `the runtime announced no code there at that time; if this is a perf map, use a jitdump or more snapshots`,
	symbolize.ReasonUnknownMove: "log from the program's start, or run node with --nocompact-code-space",
}

func adviceFor(reason symbolize.Reason, format string) string {
	if reason == symbolize.ReasonNotInJITMap && format == symbolize.FormatV8Log {
		return "the log has no code there at that time; run with --prof from the start, and keep the whole log"
	}
	return reasonAdvice[reason]
}

var flagAdvice = map[symbolize.Flags]string{
	symbolize.FlagSizeInferred:  `the symbol has no .size, so it may end sooner; "symreplay audit" lists these`,
	symbolize.FlagNameInferred:  "no record names this code at this address; the name comes from other evidence",
	symbolize.FlagAmbiguous:     `the code there changed and the map cannot say when; "symreplay script" gives the other names. Use a jitdump, or more snapshots`,
	symbolize.FlagClockMismatch: "the map's clock is not the recording's; record with perf record -k mono",
}

var stopAdvice = map[unwind.Stop]string{
	unwind.StopNoInfo:     `the file is missing, or the code has no unwind information; "symreplay audit" lists such code`,
	unwind.StopCantUnwind: "build that ARM code with -funwind-tables",
	unwind.StopStackCut:   "the copy of the stack ends early; record more with --call-graph dwarf,65528",
	unwind.StopUnmapped:   "a caller lies where no code is known; record from the program's start",
	unwind.StopNoProgress: "the stack loops or was being switched",
	unwind.StopDepth:      "the stack is deeper than the limit on frames",
	unwind.StopBadInfo:    "the unwind information is damaged, or needs a register that was not recorded",
}

// summaryNotes says what a reader should know of the whole recording.
func summaryNotes(sum symbolize.Summary) []string {
	var notes []string
	if sum.Lost > 0 {
		notes = append(notes, "The recorder lost "+plural(sum.Lost, "sample")+", in none of the figures. Lower the rate, or raise perf record -m.")
	}
	if sum.Skipped > 0 {
		notes = append(notes, "Skipped, as damaged or of an unknown kind: "+plural(sum.Skipped, "record")+".")
	}
	if len(sum.Unverified) > 0 {
		notes = append(notes, "No build ID was recorded for these, so they could not be verified as the files that ran: "+strings.Join(sum.Unverified, ", ")+".")
	}
	return append(notes, sum.Notes...)
}

// warnOfSummary gives the notes as warnings, for output that has no room for them.
func warnOfSummary(s *shell, sum symbolize.Summary) {
	for _, note := range summaryNotes(sum) {
		s.warn(errors.New(note))
	}
}
