package pprof

import (
	"strconv"
	"strings"

	"github.com/symreplay/symreplay/symbolize"
)

// labelInferred lists the frames of a sample that have FlagCallerInferred, as in
// "2,5", where 0 is the sampled address. That flag is no part of a function's name:
// it holds in one stack only, and viewers and compilers match functions by name.
const labelInferred = "caller-inferred"

func appendInferred(list []byte, frame int) []byte {
	if len(list) > 0 {
		list = append(list, ',')
	}
	return strconv.AppendInt(list, int64(frame), 10)
}

// markInferred ignores whatever in the list is no frame of the stack.
func markInferred(stack []symbolize.Location, list string) {
	if list == "" {
		return
	}
	for word := range strings.SplitSeq(list, ",") {
		if i, err := strconv.Atoi(word); err == nil && i >= 0 && i < len(stack) {
			stack[i].Flags |= symbolize.FlagCallerInferred
		}
	}
}
