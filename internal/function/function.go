// Package function decides which frames belong to one function, and what to call it.
// The tally, pprof and the page all go by it, so their figures agree.
//
//	var table function.Table
//	fn := table.Of(&location.Result, 0)
//	label := function.Labels([]*function.Function{fn}, 60)[0]
package function

import (
	"cmp"
	"strings"

	"github.com/symreplay/symreplay/internal/model"
)

// Tiers says whether a function that a JIT compiled in several ways is one row
// or several.
type Tiers uint8

const (
	// TiersAsNamed goes by Frame.Function. A perf map or a jitdump has the tier
	// in the name, so its tiers are apart; a V8 log's are merged.
	TiersAsNamed Tiers = iota
	// TiersMerged gives one row to a function, under its bare name.
	TiersMerged
	// TiersApart gives a row to each tier of a function.
	TiersApart
)

// A Function is one function of the source, in all the copies that a compiler made of
// it and in all the processes that ran it.
type Function struct {
	Name string
	// Module is that of its first frame. Generated code may have others too.
	Module string
	// File, Line and Column say where it is defined, as far as that is known.
	File         string
	Line, Column int
	// Tier is set with TiersApart.
	Tier   string
	Origin model.Origin
	// Index counts a Table's functions from zero, in the order of their first use.
	Index int

	// The rest is for native code.

	symbol   string
	entry    uint64 // the file offset of its first copy, or its address in the kernel
	namesake bool   // its module has another function of this name
	distance int    // in lines, from Line to the frame that File is from
}

// SortKey returns a text to order functions by. It is the same whether or not names are
// demangled, as an index's always are.
func (f *Function) SortKey() string { return cmp.Or(f.symbol, f.Name) }

// Scope returns the module within which names must differ. All JIT maps are one
// scope, since each process that runs a script has a map of its own.
func (f *Function) Scope() string { return scopeOf(f.Origin, f.Module) }

func scopeOf(origin model.Origin, module string) string {
	if IsGenerated(origin) && !isV8LogModule(module) {
		return ""
	}
	return module
}

// IsGenerated reports whether code is a JIT's, or a runtime's builtin.
func IsGenerated(origin model.Origin) bool {
	return origin == model.OriginJIT || origin == model.OriginBuiltin
}

// isV8LogModule knows the kinds of code that a V8 log has in the place of modules.
func isV8LogModule(module string) bool {
	switch module {
	case "[JavaScript]", "[RegExp]", "[WebAssembly]", "[builtin]", "[bytecode handler]", "[callback]":
		return true
	}
	return false
}

// LineOf returns the source line that frame i of a result was at, or zero if that is
// not known. A V8 log says only where a function starts, which is no sample's line.
func LineOf(res *model.Result, i int) (file string, line int) {
	if i < len(res.Frames) && res.Frames[i].Line > 0 && !isV8LogModule(res.Module) {
		return res.Frames[i].File, res.Frames[i].Line
	}
	return "", 0
}

// Doubts returns the flags that doubt the name of frame i of a result.
func Doubts(res *model.Result, i int) model.Flags { return DoubtsIn(res.Flags, i == len(res.Frames)-1) }

// DoubtsIn is Doubts for a result's flags, and its outermost frame or another.
func DoubtsIn(flags model.Flags, outermost bool) model.Flags {
	if outermost {
		flags &^= model.FlagInlinesInferred
	}
	return flags &^ model.FlagCallerInferred
}

// JoinModules returns a name for two modules that hold one function, with a star for
// what differs: "/tmp/perf-*.map". The first may be such a name already.
func JoinModules(a, b string) string {
	if a == b {
		return a
	}
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for start+end < min(len(a), len(b)) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	const number = "0123456789*"
	return strings.ToValidUTF8(strings.TrimRight(a[:start], number)+"*"+strings.TrimLeft(a[len(a)-end:], number), "")
}
