package otelprocessor

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/symreplay/symreplay/symbolize"
)

// The attributes that a location may gain.
const (
	keyReason   = "symreplay.reason"
	keyFlags    = "symreplay.flags"
	keyDegraded = "symreplay.degraded"
)

// writer adds to a dictionary without changing any index, and without
// duplicates. pprofile.SetString and its kin would scan a table for each entry.
type writer struct {
	reader
	strings    map[string]int32
	functions  map[function]int32
	attributes map[[2]string]int32
}

type function struct {
	name, symbol, file int32 // indexes of strings
	startLine          int64
}

func newWriter(dict pprofile.ProfilesDictionary) *writer {
	// OTLP reserves each table's first entry for "none".
	if dict.StringTable().Len() == 0 {
		dict.StringTable().Append("")
	}
	if dict.FunctionTable().Len() == 0 {
		dict.FunctionTable().AppendEmpty()
	}
	if dict.AttributeTable().Len() == 0 {
		dict.AttributeTable().AppendEmpty()
	}
	w := &writer{reader{dict}, make(map[string]int32, dict.StringTable().Len()), map[function]int32{}, map[[2]string]int32{}}
	for i := dict.StringTable().Len() - 1; i >= 0; i-- {
		w.strings[dict.StringTable().At(i)] = int32(i)
	}
	for i, f := range dict.FunctionTable().All() {
		w.functions[function{f.NameStrindex(), f.SystemNameStrindex(), f.FilenameStrindex(), f.StartLine()}] = int32(i)
	}
	for i, a := range dict.AttributeTable().All() {
		if w.isOurs(int32(i)) && a.Value().Type() == pcommon.ValueTypeStr {
			w.attributes[[2]string{w.key(int32(i)), a.Value().Str()}] = int32(i)
		}
	}
	return w
}

func (w *writer) isOurs(attribute int32) bool {
	key := w.key(attribute)
	return key == keyReason || key == keyFlags || key == keyDegraded
}

// write gives a location its lines, or else its reason.
func (w *writer) write(loc pprofile.Location, res *symbolize.Result) {
	attributes := loc.AttributeIndices()
	for _, i := range attributes.All() {
		if w.isOurs(i) { // an earlier Collector's verdict
			attributes.FromRaw(slices.DeleteFunc(attributes.AsRaw(), w.isOurs))
			break
		}
	}
	if res.Degraded {
		attributes.Append(w.attributeIndex(keyDegraded, "true"))
	}
	if len(res.Frames) == 0 {
		attributes.Append(w.attributeIndex(keyReason, string(res.Reason)))
		return
	}
	if res.Flags != 0 {
		attributes.Append(w.attributeIndex(keyFlags, res.Flags.String()))
	}
	lines := loc.Lines()
	lines.RemoveIf(func(pprofile.Line) bool { return true }) // they had no names
	lines.EnsureCapacity(len(res.Frames))
	for i := range res.Frames {
		frame, line := &res.Frames[i], lines.AppendEmpty()
		line.SetFunctionIndex(w.functionIndex(frame))
		line.SetLine(int64(frame.Line))
		line.SetColumn(int64(frame.Column))
	}
}

func (w *writer) stringIndex(s string) int32 {
	i, ok := w.strings[s]
	if ok {
		return i
	}
	// A binary's names are any bytes, but one that is not UTF-8 would have the
	// receiver refuse the whole request.
	if valid := strings.ToValidUTF8(s, "\uFFFD"); valid != s {
		i = w.stringIndex(valid)
	} else {
		i = int32(w.dict.StringTable().Len())
		w.dict.StringTable().Append(s)
	}
	w.strings[s] = i
	return i
}

func (w *writer) functionIndex(frame *symbolize.Frame) int32 {
	key := function{w.stringIndex(frame.Function), w.stringIndex(frame.Symbol), w.stringIndex(frame.File), int64(frame.StartLine)}
	i, ok := w.functions[key]
	if !ok {
		i = int32(w.dict.FunctionTable().Len())
		f := w.dict.FunctionTable().AppendEmpty()
		f.SetNameStrindex(key.name)
		f.SetSystemNameStrindex(key.symbol)
		f.SetFilenameStrindex(key.file)
		f.SetStartLine(key.startLine)
		w.functions[key] = i
	}
	return i
}

func (w *writer) attributeIndex(key, value string) int32 {
	i, ok := w.attributes[[2]string{key, value}]
	if !ok {
		i = int32(w.dict.AttributeTable().Len())
		a := w.dict.AttributeTable().AppendEmpty()
		a.SetKeyStrindex(w.stringIndex(key))
		a.Value().SetStr(value)
		w.attributes[[2]string{key, value}] = i
	}
	return i
}
