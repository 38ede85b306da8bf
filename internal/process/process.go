package process

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/runtimes"
	"github.com/symreplay/symreplay/internal/store"
)

// ErrForgotten is the Err of a miss at a moment that Forget has dropped.
var ErrForgotten = errors.New("the process's mappings at that time have been forgotten")

// Process is one process's address space over time, and a Resolver over its process
// addresses.
type Process struct {
	files   *store.Files
	mu      sync.Mutex // held by writers
	history atomic.Pointer[spaceHistory]
	kernel  atomic.Pointer[model.Resolver]
	frozen  atomic.Pointer[Process] // the last Snapshot
	// keepsNoAnswers says that Lookup leaves the files' tables of answers alone.
	keepsNoAnswers bool
}

// region is a mapping as it was made. Later ones may cover parts of it. It never changes:
// when more becomes known of it, a clone with the same file takes its place.
type region struct {
	model.Mapping
	file *store.Mapped // nil for anonymous memory
	// made is zero for a mapping that was there before the first event.
	made model.Time
	// copied says that the memory is no longer the file's, and is only taken to hold a copy
	// of its code.
	copied bool
	doubts doubts
	trial  *trial // nil unless the file may not be the one that ran
	// spare is where a Namer keeps the answers that the file does not; mostly nil.
	spare atomic.Pointer[spareTables]
}

// newRegion takes a held file, or nil.
func (p *Process) newRegion(t model.Time, m model.Mapping, held *store.Held) *region {
	r := &region{Mapping: m, made: t}
	if !isAnonymous(m.File) {
		r.file = p.files.MapHeld(&r.Mapping, t, held)
	}
	return r
}

func (r *region) clone() *region {
	return &region{Mapping: r.Mapping, file: r.file, made: r.made, copied: r.copied, doubts: r.doubts, trial: r.trial}
}

// offset returns the file offset that is mapped at a process address.
func (r *region) offset(addr uint64) uint64 { return addr - r.Start + r.Offset }

// NewProcess returns a process with nothing mapped, whose binaries come from files.
func NewProcess(files *store.Files) *Process {
	if files == nil {
		files = store.NewFiles(nil, nil)
	}
	p := &Process{files: files}
	p.history.Store(&spaceHistory{first: addressSpace{program: new(program)}})
	return p
}

// KeepNoAnswers is for a caller who asks for each address once. Call it before any Lookup.
func (p *Process) KeepNoAnswers() { p.keepsNoAnswers = true }

func (p *Process) at(t model.Time) addressSpace { return *p.history.Load().stateAt(t) }

func (p *Process) record(t model.Time, apply func(addressSpace) addressSpace) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.history.Store(p.history.Load().with(change{t, apply}))
}

// Map records that m was mapped at t, in place of whatever it overlaps.
func (p *Process) Map(t model.Time, m model.Mapping) {
	if m.Start < m.End {
		p.add(t, p.newRegion(t, m, nil))
	}
}

func (p *Process) add(t model.Time, r *region) {
	p.record(t, func(s addressSpace) addressSpace { return s.with(r) })
}

// Unmap records that the process addresses [start, end) were unmapped at t.
func (p *Process) Unmap(t model.Time, start, end uint64) {
	if start < end {
		p.record(t, func(s addressSpace) addressSpace {
			s.ranges = s.ranges.with(start, end, nil)
			return s
		})
	}
}

// Exec records that the process began a new program at t, which ends all of its mappings
// and JIT maps.
func (p *Process) Exec(t model.Time) {
	next := new(program)
	p.record(t, func(addressSpace) addressSpace { return addressSpace{program: next} })
}

// Fork returns a child that starts with this process's mappings and JIT code as they stand
// at t, by the events given so far.
func (p *Process) Fork(t model.Time) *Process {
	space := p.at(t)
	child := &Process{files: p.files}
	space.program = space.inheritance(t)
	child.history.Store(&spaceHistory{first: space})
	child.kernel.Store(p.kernel.Load())
	return child
}

// Snapshot returns the process as it stands at t, for lookups that are made later or
// on another goroutine: no later event or Forget changes it. It must be given no
// events itself. It allocates only if the process has changed since the last call.
func (p *Process) Snapshot(t model.Time) *Process {
	state, kernel := p.history.Load().stateAt(t), p.kernel.Load()
	if last := p.frozen.Load(); last != nil && last.history.Load().first.sameAs(state) && last.kernel.Load() == kernel {
		return last
	}
	space := *state
	if live := space.program; live != nil {
		space.program = new(program)
		space.program.jits.Store(live.jits.Load())
	}
	frozen := &Process{files: p.files}
	frozen.history.Store(&spaceHistory{first: space})
	frozen.kernel.Store(kernel)
	p.frozen.Store(frozen)
	return frozen
}

// SetKernel gives the Resolver to ask about addresses that the process has not mapped,
// such as one from OpenKallsyms.
func (p *Process) SetKernel(kernel model.Resolver) {
	if kernel == nil {
		p.kernel.Store(nil)
	} else {
		p.kernel.Store(&kernel)
	}
}

// Forget frees what is needed only for moments before the given one; those then give a
// miss with ErrForgotten.
func (p *Process) Forget(before model.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.history.Store(p.history.Load().since(before))
}

// Locate returns the file and the file offset that a process address had at t, without
// I/O, so that it can be named later or elsewhere.
func (p *Process) Locate(addr uint64, t model.Time) (file model.FileID, offset uint64, ok bool) {
	r := p.at(t).regionAt(addr)
	if r == nil || r.file == nil {
		return model.FileID{}, 0, false
	}
	return r.File, r.offset(addr), true
}

// Lookup names a process address as of q.Time.
func (p *Process) Lookup(ctx context.Context, q model.Query) (res model.Result, err error) {
	q.Addr, q.Return = model.Inside(&q), false
	space := p.history.Load().stateAt(q.Time)
	switch r := space.ranges.find(q.Addr); {
	case space.program == nil:
		res.Reason, res.Err = model.ReasonUnmapped, ErrForgotten
	case r == nil:
		err = p.lookupUnmapped(ctx, space, q, &res)
	case r.region == nil:
		// Unmapping is known to have ended any JIT code here.
		res.Reason = model.ReasonUnmapped
	case r.region.file == nil:
		res, err = space.lookupJIT(ctx, q)
		res.Mapping = &r.region.Mapping
	default:
		err = p.lookupFile(ctx, space, r.region, q, &res)
		res.Mapping = &r.region.Mapping
		if q.Time == model.UnknownTime && len(res.Frames) > 0 && p.history.Load().changedHands(q.Addr, r.region) {
			res.Flags |= model.FlagMappingInferred
		}
	}
	if err != nil {
		return model.Result{}, err
	}
	return res, nil
}

func (p *Process) lookupFile(ctx context.Context, s *addressSpace, r *region, q model.Query, res *model.Result) (err error) {
	offset := r.offset(q.Addr)
	if p.keepsNoAnswers {
		err = r.file.LookupAnew(ctx, offset, q.Buf, res)
	} else {
		err = r.file.Lookup(ctx, offset, q.Buf, res)
	}
	if err != nil {
		return err
	}
	if n := len(res.Frames); n > 0 && res.Frames[n-1].Start != 0 {
		res.Frames[n-1].Start += q.Addr - offset
	}
	if r.isPlain() && isSure(len(res.Frames) > 0, res.Flags) {
		return nil
	}
	return s.weigh(ctx, r, q, res)
}

// isPlain reports whether nothing stands against the file's own answers.
func (r *region) isPlain() bool { return !r.copied && r.doubts == doubts{} }

// weigh turns a file's answer into the process's, by the doubts about its region and by the JIT maps.
func (s *addressSpace) weigh(ctx context.Context, r *region, q model.Query, res *model.Result) error {
	r.doubts.applyTo(res)
	if n := len(res.Frames); n > 0 {
		if r.copied {
			res.Flags |= model.FlagNameInferred
		}
		if isSure(len(res.Frames) > 0, res.Flags) || len(s.jits()) == 0 {
			return nil
		}
		q.Buf = res.Frames[n:] // keep the guess, in case the JIT has nothing
	}
	// V8's builtins lie in the node binary, and .NET runs code from a memfd.
	jit, err := s.lookupJIT(ctx, q)
	switch {
	case len(jit.Frames) > 0:
		*res = jit
	case len(res.Frames) > 0:
	case r.copied || res.Reason == model.ReasonNoFile && strings.HasPrefix(r.File.Path, "/memfd:"):
		*res = jit
	case runtimes.IsAssembly(r.File.Path): // precompiled code, which is no damaged binary
		res.Reason, res.Err = model.ReasonNotInJITMap, nil
	}
	return err
}

// lookupUnmapped still asks the JIT maps: they list bytecode too, which lies in
// memory that is not executable and so is never reported as mapped.
func (p *Process) lookupUnmapped(ctx context.Context, s *addressSpace, q model.Query, res *model.Result) (err error) {
	*res, err = s.lookupJIT(ctx, q)
	if err != nil || len(res.Frames) > 0 {
		return err
	}
	*res = model.Result{Reason: model.ReasonUnmapped}
	if s.incomplete {
		res.Err = errMaybeLost
	}
	if kernel := p.kernel.Load(); kernel != nil {
		*res, err = (*kernel).Lookup(ctx, q)
	}
	return err
}

var anonymousPrefixes = [...]string{"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[anon", "[heap]", "[stack"}

// isAnonymous reports whether a mapping has no file behind it, by the names
// that perf and /proc give such memory.
func isAnonymous(id model.FileID) bool {
	for _, prefix := range anonymousPrefixes {
		if strings.HasPrefix(id.Path, prefix) {
			return true
		}
	}
	return id == model.FileID{}
}
