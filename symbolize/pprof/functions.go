package pprof

import (
	"strings"

	"github.com/google/pprof/profile"

	"github.com/symreplay/symreplay/symbolize"
)

// functions turns Results into a profile's lines, making each function once.
type functions struct {
	list   []*profile.Function
	byKey  map[functionKey]*profile.Function
	lastID uint64
}

type functionKey struct {
	name, symbol, file string
	line               int // only where the name shows it
	flags              symbolize.Flags
	miss               bool
}

func (fs *functions) lines(r *symbolize.Result) []profile.Line {
	if len(r.Frames) == 0 {
		key := functionKey{name: missName(r), miss: true}
		fn := fs.byKey[key]
		if fn == nil {
			fn = fs.add(key, &profile.Function{Name: key.name})
		}
		return []profile.Line{{Function: fn}}
	}
	lines := make([]profile.Line, len(r.Frames))
	for i := range r.Frames {
		f := &r.Frames[i]
		lines[i] = profile.Line{Function: fs.of(f, r.Flags), Line: int64(f.Line), Column: int64(f.Column)}
	}
	return lines
}

func (fs *functions) of(f *symbolize.Frame, flags symbolize.Flags) *profile.Function {
	key := functionKey{name: f.Function, symbol: f.Symbol, file: f.File, flags: flags}
	if f.Function == anonymous {
		key.line = f.Line
	}
	if fn := fs.byKey[key]; fn != nil {
		return fn
	}
	fn := &profile.Function{Name: markedName(f, flags), SystemName: printable(f.Symbol), Filename: printable(f.File)}
	// pprof takes two equal names for a mangled one, and cuts out of it whatever
	// looks like C++ parameters or template arguments.
	if fn.Name == fn.SystemName && strings.ContainsAny(fn.Name, "<(") {
		fn.SystemName = ""
	}
	return fs.add(key, fn)
}

func (fs *functions) add(key functionKey, fn *profile.Function) *profile.Function {
	if fs.byKey == nil {
		fs.byKey = make(map[functionKey]*profile.Function)
	}
	fs.lastID++
	fn.ID = fs.lastID
	fs.byKey[key] = fn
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
