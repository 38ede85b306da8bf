package pprof

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/symreplay/symreplay/internal/jit"
	"github.com/symreplay/symreplay/internal/kernel"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/options"
	"github.com/symreplay/symreplay/internal/process"
	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/internal/runtimes"
	"github.com/symreplay/symreplay/internal/store"
	"github.com/symreplay/symreplay/symbolize"
)

// resolver names a profile's locations.
type resolver struct {
	files  *store.Files
	kernel *kernel.Kernel
	// made is the earliest time known by which the mappings existed.
	made time.Time
	jits *jit.Given
	// Each mapping is a process of its own: those of a merged profile overlap.
	processes map[*profile.Mapping]*process.Process
	// absent holds the mappings that span all addresses and whose file cannot be had.
	absent  map[*profile.Mapping]bool
	closers []func() error
}

func newResolver(in *input.Stream, p *profile.Profile, opts []symbolize.Option) (*resolver, error) {
	set := options.For("The reader of pprof profiles", options.Replay|options.Maps|options.Kernel, opts)
	files, done := store.ForReplay(set.Store())
	r := &resolver{files: files, made: timeOf(in, p), closers: []func() error{done}}
	r.processes, r.absent = make(map[*profile.Mapping]*process.Process), make(map[*profile.Mapping]bool)
	k, err := kernel.New(files, set.Kernel())
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	r.kernel = k
	r.mapKernel(p.Mapping)
	r.jits, err = jit.OpenGiven(set.JIT())
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	r.closers = append(r.closers, r.jits.Close)
	return r, nil
}

func timeOf(in *input.Stream, p *profile.Profile) time.Time {
	if p.TimeNanos != 0 {
		return time.Unix(0, p.TimeNanos)
	}
	if in.File != nil {
		if stat, err := in.File.Stat(); err == nil {
			return stat.ModTime()
		}
	}
	return time.Time{}
}

func (r *resolver) close() error {
	var errs []error
	for _, release := range r.closers {
		errs = append(errs, release())
	}
	r.closers = nil
	return errors.Join(errs...)
}

// site is a location to name. Its address has been stepped back into the call by
// the profile's writer.
type site struct {
	mapping *profile.Mapping // or nil
	addr    uint64
	// distrusted says that the writer had evidence against the file at the
	// mapping's path, and that there is no build ID to tell the right one by.
	distrusted bool
	// oneEarly says that Go's runtime wrote the location without a name. It steps every such
	// address back, so one that was sampled is a byte early, perhaps in the function before.
	oneEarly bool
}

// sampled returns the site as the first of a stack.
func (s site) sampled() site {
	if s.oneEarly {
		s.addr, s.oneEarly = s.addr+1, false
	}
	return s
}

// isUnnamedByGo goes by the line that Go's runtime gives an address that it cannot name,
// whose function has no name. See allFrames in runtime/pprof/proto.go.
func isUnnamedByGo(l *profile.Location) bool {
	if len(l.Line) != 1 {
		return false
	}
	fn := l.Line[0].Function
	return fn.Name == "" && fn.SystemName == "" && fn.Filename == "" && l.Line[0].Line == 0
}

func siteOf(l *profile.Location) site {
	s := site{mapping: l.Mapping, addr: l.Address, oneEarly: isUnnamedByGo(l)}
	if s.mapping != nil && s.mapping.BuildID == "" && hasReason(l) {
		reason, _, _ := parseMiss(l.Line[0].Function.Name)
		s.distrusted = reason == symbolize.ReasonWrongBuild
	}
	return s
}

func (r *resolver) lookup(ctx context.Context, s site, buf []symbolize.Frame) (symbolize.Result, error) {
	q, m := symbolize.Query{Addr: s.addr, Buf: buf}, s.mapping
	if s.distrusted {
		return symbolize.Result{Reason: symbolize.ReasonWrongBuild, Origin: symbolize.OriginNative, Module: m.File}, ctx.Err()
	}
	if m == nil && isKernel("", s.addr) || m != nil && isKernel(m.File, s.addr) {
		return r.lookupKernel(ctx, m, q)
	}
	p := r.processes[m]
	if p == nil {
		p = r.newProcess(ctx, m)
		if err := ctx.Err(); err != nil {
			return symbolize.Result{}, err
		}
		r.processes[m] = p
	}
	if r.absent[m] { // this gives the reason
		return r.files.VirtualResolver(mappingOf(m).File).Lookup(ctx, q)
	}
	q.Time = model.UnknownTime // a profile has no times
	res, err := p.Lookup(ctx, q)
	if m != nil && res.Module == "" && len(res.Frames) == 0 {
		res.Module = m.File
	}
	return res, err
}

func (r *resolver) newProcess(ctx context.Context, m *profile.Mapping) *process.Process {
	p := process.NewProcess(r.files)
	p.KeepNoAnswers() // a profile has each location once
	p.AddJIT(r.jits)
	if m == nil {
		return p
	}
	mapping := mappingOf(m)
	mapping.Evidence.Mapped = r.made
	if !spansAll(m) || mapping.File == (symbolize.FileID{}) {
		p.Map(0, mapping)
		return p
	}
	code, err := r.files.CodeMappings(ctx, mapping.File, 0)
	r.absent[m] = err != nil
	for _, segment := range code {
		segment.Evidence.Mapped = r.made
		p.Map(0, segment)
	}
	return p
}

func mappingOf(m *profile.Mapping) symbolize.Mapping {
	out := symbolize.Mapping{Start: m.Start, End: m.Limit, Offset: m.Offset, File: symbolize.FileID{BuildID: m.BuildID, Path: m.File}}
	if origin := originOf(m.File, m.Start); origin == symbolize.OriginJIT || origin == symbolize.OriginBuiltin {
		out.File = symbolize.FileID{} // no binary
	}
	return out
}

// originOf tells the kind of code from a mapping's name, as perf and this module
// write them.
func originOf(file string, addr uint64) symbolize.Origin {
	switch {
	case isKernel(file, addr):
		return symbolize.OriginKernel
	case file == "[builtin]", file == "[bytecode handler]":
		return symbolize.OriginBuiltin
	case file == "[JavaScript]", file == "[RegExp]", file == "[WebAssembly]", file == "[JIT cache]",
		strings.HasPrefix(file, "//anon"), runtimes.IsJITFile(file):
		return symbolize.OriginJIT
	}
	return symbolize.OriginNative
}

// isNamed reports whether a location has a name already, and not just a reason.
func isNamed(l *profile.Location) bool {
	for _, line := range l.Line {
		fn := line.Function
		if _, _, miss := parseMiss(fn.Name); !miss && (fn.Name != "" || fn.SystemName != "") {
			return true
		}
	}
	return false
}

// hasReason reports whether a location that has no name says why.
func hasReason(l *profile.Location) bool {
	return len(l.Line) > 0 && l.Line[0].Function.Name != ""
}

// spansAll reports whether a mapping only stands for a module. To pprof, the
// addresses in a binary are then its ELF virtual addresses.
func spansAll(m *profile.Mapping) bool {
	return m.Start == 0 && m.Offset == 0 && (m.Limit == 0 || m.Limit == math.MaxUint64)
}
