package pprof

import (
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/symreplay/symreplay/internal/function"
	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/symbolize"
)

// functions turns Results into a profile's lines, making each function once.
type functions struct {
	table        function.Table
	byName       map[viewerName][]entry
	list         []*profile.Function
	variants     []*variant // by the Index of the table's function
	missesByName map[string]*profile.Function
	misses       map[[3]string]*profile.Function // by reason, module and region
	lastID       uint64
	taken        map[uint64]bool // IDs that the profile has already
}

// A variant is the profile's function for those frames of one function that have one key.
// Most functions have a single one.
type variant struct {
	functionKey
	next *variant
	profile.Function
}

type functionKey struct {
	name, symbol, file string
	startLine          int
	flags              symbolize.Flags
}

func (fs *functions) appendLines(lines []profile.Line, r *symbolize.Result) []profile.Line {
	if len(r.Frames) == 0 {
		return append(lines, profile.Line{Function: fs.ofMiss(r)})
	}
	lines = slices.Grow(lines, len(r.Frames))
	shown := withTiers(*r, fs.table.Tiers)
	for i := range shown.Frames {
		f := &shown.Frames[i]
		line := profile.Line{Function: fs.of(fs.table.Of(r, i), f, function.Doubts(r, i)), Line: int64(f.Line), Column: int64(f.Column)}
		if len(r.Frames) == 1 && r.Flags&symbolize.FlagInlinesInferred != 0 {
			line.Line, line.Column = 0, 0 // no name bears the flag, so the guess would read as sure
		}
		lines = append(lines, line)
	}
	return lines
}

func (fs *functions) of(of *function.Function, f *symbolize.Frame, flags symbolize.Flags) *profile.Function {
	for len(fs.variants) <= of.Index {
		fs.variants = append(fs.variants, nil)
	}
	key := functionKey{name: f.Function, symbol: f.Symbol, file: f.File, startLine: f.StartLine, flags: flags}
	for v := fs.variants[of.Index]; v != nil; v = v.next {
		if v.functionKey == key {
			return &v.Function
		}
	}
	name, v := viewerNameOf(of, f), &variant{functionKey: key, next: fs.variants[of.Index]}
	fs.variants[of.Index] = v
	fn := &v.Function
	fn.Name, fn.SystemName, fn.Filename, fn.StartLine = name.with("", flags), text.Printable(f.Symbol), text.Printable(f.File), int64(f.StartLine)
	// pprof takes two equal names for a mangled one, and cuts out of it whatever
	// looks like C++ parameters or template arguments.
	if fn.Name == fn.SystemName && strings.ContainsAny(fn.Name, "<(") {
		fn.SystemName = ""
	}
	fs.add(fn)
	fs.byName[name] = append(fs.byName[name], entry{fn, of, flags})
	return fn
}

func (fs *functions) ofMiss(r *symbolize.Result) *profile.Function {
	miss := [3]string{string(r.Reason), r.Module, r.Region}
	if fn := fs.misses[miss]; fn != nil {
		return fn
	}
	name := missName(r)
	fn := fs.missesByName[name]
	if fn == nil {
		fn = fs.add(&profile.Function{Name: name})
		fs.missesByName[name] = fn
	}
	fs.misses[miss] = fn
	return fn
}

func (fs *functions) add(fn *profile.Function) *profile.Function {
	if fs.byName == nil {
		fs.missesByName, fs.misses = map[string]*profile.Function{}, map[[3]string]*profile.Function{}
		fs.byName = map[viewerName][]entry{}
	}
	for fs.lastID++; fs.taken[fs.lastID]; {
		fs.lastID++
	}
	fn.ID = fs.lastID
	fs.list = append(fs.list, fn)
	return fn
}

// noteNames records on a mapping what one of its locations has been given. A
// miss counts as a function, or pprof would replace it with a guess of its own.
func noteNames(m *profile.Mapping, r *symbolize.Result) {
	if m == nil {
		return
	}
	m.HasFunctions = true
	for i := range r.Frames {
		f := &r.Frames[i]
		m.HasFilenames = m.HasFilenames || f.File != ""
		m.HasLineNumbers = m.HasLineNumbers || f.Line != 0
		m.HasInlineFrames = m.HasInlineFrames || f.Line != 0 || f.Inlined
	}
}
