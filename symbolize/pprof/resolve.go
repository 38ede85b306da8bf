package pprof

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/symreplay/symreplay/internal/settings"
	"github.com/symreplay/symreplay/symbolize"
)

// resolver names a profile's locations.
type resolver struct {
	files  *symbolize.Files
	kernel symbolize.Resolver // or nil
	jits   []symbolize.Resolver
	// Each mapping is a process of its own: those of a merged profile overlap.
	processes map[*profile.Mapping]*symbolize.Process
	closers   []func() error
}

func newResolver(opts []symbolize.Option) (*resolver, error) {
	files, done := symbolize.FilesFor(opts...)
	r := &resolver{files: files, processes: make(map[*profile.Mapping]*symbolize.Process), closers: []func() error{done}}
	if path := settings.Apply(opts).Kallsyms; path != "" {
		kernel, err := symbolize.OpenKallsyms(path, opts...)
		if err != nil {
			return nil, errors.Join(err, r.close())
		}
		r.kernel, r.closers = kernel, append(r.closers, kernel.Close)
	}
	return r, nil
}

func (r *resolver) close() error {
	var errs []error
	for _, release := range r.closers {
		errs = append(errs, release())
	}
	r.closers = nil
	return errors.Join(errs...)
}

var errNoKallsyms = errors.New("a profile does not say which kernel ran, so its kallsyms must be given")

// lookup names a location by its address, which pprof's writers have already
// stepped back into the call.
func (r *resolver) lookup(ctx context.Context, l *profile.Location, buf []symbolize.Frame) (symbolize.Result, error) {
	q, m := symbolize.Query{Addr: l.Address, Buf: buf}, l.Mapping
	if m != nil && originOf(m.File) == symbolize.OriginKernel {
		if r.kernel == nil {
			return symbolize.Result{Reason: symbolize.ReasonNoFile, Err: errNoKallsyms, Origin: symbolize.OriginKernel, Module: m.File}, ctx.Err()
		}
		return r.kernel.Lookup(ctx, q)
	}
	if m != nil && m.Limit <= m.Start && len(r.jits) == 0 {
		err := fmt.Errorf("mapping %d has no range of addresses", m.ID)
		return symbolize.Result{Reason: symbolize.ReasonUnmapped, Err: err, Module: m.File}, ctx.Err()
	}
	p := r.processes[m]
	if p == nil {
		p = symbolize.NewProcess(r.files)
		for _, jit := range r.jits {
			p.AddJIT(jit)
		}
		if m != nil {
			p.Map(0, mappingOf(m))
		}
		r.processes[m] = p
	}
	return p.Lookup(ctx, q)
}

func mappingOf(m *profile.Mapping) symbolize.Mapping {
	out := symbolize.Mapping{Start: m.Start, End: m.Limit, Offset: m.Offset, File: symbolize.FileID{BuildID: m.BuildID, Path: m.File}}
	if origin := originOf(m.File); origin == symbolize.OriginJIT || origin == symbolize.OriginBuiltin {
		out.File = symbolize.FileID{} // no binary
	}
	return out
}

// originOf tells the kind of code from a mapping's name, as perf and this module
// write them.
func originOf(file string) symbolize.Origin {
	base := baseName(file)
	switch {
	case strings.HasPrefix(file, "[kernel"), strings.HasSuffix(file, ".ko"):
		return symbolize.OriginKernel
	case file == "[builtin]", file == "[bytecode handler]":
		return symbolize.OriginBuiltin
	case file == "[JavaScript]", file == "[RegExp]", file == "[WebAssembly]", strings.HasPrefix(file, "//anon"),
		strings.HasPrefix(base, "perf-") && strings.HasSuffix(base, ".map"),
		strings.HasPrefix(base, "jit-") && strings.HasSuffix(base, ".dump"):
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

// spansAll reports whether a mapping only stands for a module.
func spansAll(m *profile.Mapping) bool { return m.Start == 0 && m.Limit == math.MaxUint64 }
