package symbolize

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/runtimes"
)

// ErrForgotten is the Err of a miss at a moment that Forget has dropped.
var ErrForgotten = errors.New("the process's mappings at that time have been forgotten")

// Process is one process's address space over time, and a Resolver over its
// process addresses. Feed it what happened, and ask about any moment.
//
// All methods are safe for concurrent use, and lookups take no lock. Events may
// arrive out of order; one costs O(log n) time and memory in the number of
// mappings, once more for each event already given that is later than it. An
// event at time zero holds from the start. Make one with NewProcess; it needs no
// closing.
type Process struct {
	files   *Files
	mu      sync.Mutex // held by writers
	history atomic.Pointer[spaceHistory]
	kernel  atomic.Pointer[Resolver]
	frozen  atomic.Pointer[Process] // the last Snapshot
}

// region is a mapping as it was made. Later ones may cover parts of it.
type region struct {
	Mapping
	file *mappedFile // nil for anonymous memory
	// copied says that the memory is anonymous by now, and only taken to hold a copy of
	// the file's code.
	copied bool
	// space is where a Namer keeps the file's answers; nil until it has asked.
	space atomic.Pointer[imageSpace]
}

// offset returns the file offset that is mapped at a process address.
func (r *region) offset(addr uint64) uint64 { return addr - r.Start + r.Offset }

// NewProcess returns a process with nothing mapped, whose binaries come from
// files. Many processes can share one Files. With nil no binary is found, which
// does for Locate and for JIT code.
func NewProcess(files *Files) *Process {
	if files == nil {
		files = NewFiles(nil)
	}
	p := &Process{files: files}
	p.history.Store(&spaceHistory{first: addressSpace{program: new(program)}})
	return p
}

func (p *Process) at(t Time) addressSpace { return p.history.Load().at(t) }

func (p *Process) record(c change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.history.Store(p.history.Load().with(c))
}

// Map records that m was mapped at t, in place of whatever it overlaps. JIT code
// there lives on, since the kernel also reports a change of protection as a new
// mapping. It does no I/O. An empty mapping is ignored.
//
// Anonymous memory that is mapped over a part of the program's own code is taken for a
// copy of it, as programs make to get huge pages, and keeps its names and tables.
func (p *Process) Map(t Time, m Mapping) {
	if m.Start >= m.End {
		return
	}
	r := &region{Mapping: m}
	if !isAnonymous(m.File) {
		r.file = p.files.mapped(&r.Mapping)
	}
	p.record(change{time: t, start: m.Start, end: m.End, region: r})
}

// Unmap records that the process addresses [start, end) were unmapped at t.
func (p *Process) Unmap(t Time, start, end uint64) {
	if start < end {
		p.record(change{time: t, start: start, end: end})
	}
}

// Exec records that the process began a new program at t, which ends all of its
// mappings and JIT maps.
func (p *Process) Exec(t Time) {
	p.record(change{time: t, program: new(program)})
}

// Fork returns a child that starts with this process's mappings and JIT code as
// they stand at t, by the events given so far. From then on the two are
// independent. It copies no mappings.
func (p *Process) Fork(t Time) *Process {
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
func (p *Process) Snapshot(t Time) *Process {
	space, kernel := p.at(t), p.kernel.Load()
	if last := p.frozen.Load(); last != nil && last.at(0).sameAs(space) && last.kernel.Load() == kernel {
		return last
	}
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

// SetKernel gives the Resolver to ask about addresses that the process has not
// mapped, such as one from OpenKallsyms. Children forked later have it too.
func (p *Process) SetKernel(kernel Resolver) {
	if kernel == nil {
		p.kernel.Store(nil)
	} else {
		p.kernel.Store(&kernel)
	}
}

// Forget frees what is needed only for moments before the given one; those then
// give a miss with ErrForgotten. JIT maps may be shared, so they are left alone.
func (p *Process) Forget(before Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.history.Store(p.history.Load().since(before))
}

// Locate returns the file and the file offset that a process address had at t,
// without I/O, so that it can be named later or elsewhere. It reports false
// where no file was mapped. A return address is not stepped back: pass addr-1.
func (p *Process) Locate(addr uint64, t Time) (file FileID, offset uint64, ok bool) {
	r := p.at(t).regionAt(addr)
	if r == nil || r.file == nil {
		return FileID{}, 0, false
	}
	return r.File, r.offset(addr), true
}

// Lookup names a process address as of q.Time. A mapped file is asked first,
// and loaded if need be; the JIT maps are asked where it has no sure name.
// A warm lookup with room in q.Buf allocates nothing.
func (p *Process) Lookup(ctx context.Context, q Query) (res Result, err error) {
	q.Addr, q.Return = q.site(), false
	space := p.at(q.Time)
	switch r := space.ranges.find(q.Addr); {
	case space.program == nil:
		res.Reason, res.Err = ReasonUnmapped, ErrForgotten
	case r == nil:
		err = p.lookupUnmapped(ctx, space, q, &res)
	case r.region == nil:
		// Unmapping is known to have ended any JIT code here.
		res.Reason = ReasonUnmapped
	case r.region.file == nil:
		res, err = space.lookupJIT(ctx, q)
		res.Mapping = &r.region.Mapping
	default:
		err = space.lookupFile(ctx, r.region, q, &res)
		res.Mapping = &r.region.Mapping
	}
	if err != nil {
		return Result{}, err
	}
	return res, nil
}

func (s addressSpace) lookupFile(ctx context.Context, r *region, q Query, res *Result) error {
	offset := r.offset(q.Addr)
	if err := r.file.lookup(ctx, offset, q.Buf, res); err != nil {
		return err
	}
	if n := len(res.Frames); n > 0 {
		if outer := &res.Frames[n-1]; outer.Start != 0 {
			outer.Start += q.Addr - offset
		}
		if r.copied {
			res.Flags |= FlagNameInferred
		}
		if isSure(res.Frames, res.Flags) || len(s.jits()) == 0 {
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
	case r.copied || res.Reason == ReasonNoFile && strings.HasPrefix(r.File.Path, "/memfd:"):
		*res = jit
	case runtimes.IsAssembly(r.File.Path): // precompiled code, which is no damaged binary
		res.Reason, res.Err = ReasonNotInJITMap, nil
	}
	return err
}

// lookupUnmapped still asks the JIT maps: they list bytecode too, which lies in
// memory that is not executable and so is never reported as mapped.
func (p *Process) lookupUnmapped(ctx context.Context, s addressSpace, q Query, res *Result) (err error) {
	*res, err = s.lookupJIT(ctx, q)
	if err != nil || len(res.Frames) > 0 {
		return err
	}
	*res = Result{Reason: ReasonUnmapped}
	if kernel := p.kernel.Load(); kernel != nil {
		*res, err = (*kernel).Lookup(ctx, q)
	}
	return err
}

var anonymousPrefixes = [...]string{"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[anon", "[heap]", "[stack"}

// isAnonymous reports whether a mapping has no file behind it, by the names
// that perf and /proc give such memory.
func isAnonymous(id FileID) bool {
	for _, prefix := range anonymousPrefixes {
		if strings.HasPrefix(id.Path, prefix) {
			return true
		}
	}
	return id == FileID{}
}
