package cli

import (
	"strconv"

	"github.com/symreplay/symreplay/symbolize"
)

// lookup and script print millions of objects, so theirs are appended by hand:
// see BenchmarkAnswerJSON for the gain over encoding/json.

// appendAnswerJSON appends the object for one address.
func appendAnswerJSON(b []byte, at *symbolize.Location) []byte {
	b = append(appendHex(append(b, `{"addr":"`...), at.Addr), '"')
	b = appendTextField(b, "module", at.Module)
	if at.Offset != 0 {
		b = append(appendHex(append(b, `,"offset":"`...), at.Offset), '"')
	}
	b = append(b, `,"frames":[`...)
	for i := range at.Frames {
		b = appendFrameJSON(appendComma(b), &at.Frames[i])
	}
	b = append(b, `],"flags":[`...)
	for name := range at.Flags.Names() {
		b = appendJSONString(appendComma(b), name)
	}
	b = append(b, `],"candidates":[`...)
	for _, name := range at.Candidates {
		b = appendJSONString(appendComma(b), name)
	}
	b = append(b, ']')
	b = appendTextField(b, "method", at.Method.String())
	b = appendTextField(b, "reason", string(at.Reason))
	b = appendTextField(b, "region", at.Region)
	if at.Err != nil {
		b = appendTextField(b, "cause", at.Err.Error())
	}
	return append(b, '}')
}

func appendFrameJSON(b []byte, f *symbolize.Frame) []byte {
	b = appendJSONString(append(b, `{"function":`...), f.Function)
	b = appendTextField(b, "symbol", f.Symbol)
	b = appendTextField(b, "file", f.File)
	if f.Line != 0 {
		b = strconv.AppendInt(append(b, `,"line":`...), int64(f.Line), 10)
	}
	if f.Column != 0 {
		b = strconv.AppendInt(append(b, `,"column":`...), int64(f.Column), 10)
	}
	if f.Inlined {
		b = append(b, `,"inlined":true`...)
	}
	return append(appendTextField(b, "tier", f.Tier), '}')
}

// appendTextField appends a field that is not its object's first, unless the
// value is empty.
func appendTextField(b []byte, key, value string) []byte {
	if value == "" {
		return b
	}
	return appendJSONString(append(append(append(b, ',', '"'), key...), '"', ':'), value)
}

// appendComma separates an array's element from the one before, if there is one.
func appendComma(b []byte) []byte {
	if b[len(b)-1] == '[' {
		return b
	}
	return append(b, ',')
}
