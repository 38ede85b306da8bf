package cli

import (
	"strconv"

	"github.com/symreplay/symreplay/symbolize"
)

// maxCandidates is how many other names a line of text shows; JSON has them all.
const maxCandidates = 3

// appendAnswer appends the text for one address: its frames, with between
// before each that another was inlined into, or else why it has no name.
func appendAnswer(b []byte, res *symbolize.Result, between string) []byte {
	if len(res.Frames) == 0 {
		return appendMiss(b, res)
	}
	for i := range res.Frames {
		f := &res.Frames[i]
		if i > 0 {
			b = append(b, between...)
		}
		b = appendPrintable(b, f.Function)
		if f.File != "" {
			b = appendPrintable(append(b, " at "...), f.File)
			if f.Line != 0 {
				b = strconv.AppendInt(append(b, ':'), int64(f.Line), 10)
			}
		}
	}
	if res.Flags != 0 {
		b = append(append(append(b, " ["...), res.Flags.String()...), ']')
	}
	others := 0
	for _, name := range res.Candidates {
		if name == res.Frames[0].Symbol {
			continue
		}
		others++
		if others <= maxCandidates {
			b = appendPrintable(append(b, " or "...), name)
		}
	}
	if others > maxCandidates {
		b = append(strconv.AppendInt(append(b, " or "...), int64(others-maxCandidates), 10), " more"...)
	}
	return b
}

func appendMiss(b []byte, res *symbolize.Result) []byte {
	b = append(appendPrintable(append(b, "? ["...), string(res.Reason)), ']')
	if res.Region != "" {
		b = appendPrintable(append(b, ' '), res.Region)
	}
	return b
}
