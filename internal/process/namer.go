package process

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/internal/store"
	"github.com/symreplay/symreplay/unwind"
)

// A Namer names each distinct address once, for a reader of recordings or a profiler. The
// answers of a loaded file stay in that file's own tables.
type Namer struct {
	spares   spares
	kernel   atomic.Pointer[kernelAnswers]
	changing answers.Table // see nameChanging
	leafGaps leafGaps
}

// NewNamer returns a Namer that has no answers yet.
func NewNamer() *Namer { return new(Namer) }

// Name names each Site of a stack as p.Lookup does for its Addr and Return at t.
func (n *Namer) Name(ctx context.Context, p *Process, t model.Time, stack []sample.Site) error {
	return n.name(&stackJob{ctx: ctx, process: p, time: t}, stack)
}

// stackJob holds the arguments of one call of Name.
type stackJob struct {
	ctx     context.Context
	process *Process
	time    model.Time
	// inspector, unless it is nil, judges each address as a part of a recorded chain.
	inspector *inspector
}

// kindOf says which of a file's tables has the answer for a Site.
func (job *stackJob) kindOf(at *sample.Site) store.AnswerKind {
	switch {
	case at.Method == unwind.MethodCallTarget:
		return store.FunctionAnswers
	case job.inspector == nil:
		return store.PlainAnswers
	case at.Return:
		return store.ReturnAnswers
	}
	return store.StartAnswers
}

func (n *Namer) name(job *stackJob, stack []sample.Site) error {
	space := job.process.history.Load().stateAt(job.time)
	hasJIT := len(space.jits()) > 0
	for len(stack) > 0 {
		named, err := 0, error(nil)
		if around := space.ranges.find(sample.SiteAddr(&stack[0])); around != nil && around.region != nil && around.region.file != nil {
			named, err = n.nameInFile(job, around, hasJIT, stack)
		}
		if named == 0 && err == nil {
			named, err = 1, n.nameChanging(job, job.process, &stack[0])
		}
		if err != nil {
			return err
		}
		stack = stack[named:]
	}
	return nil
}

// nameInFile names the Sites at the start of a stack that a mapped file settles, and says
// how many those are.
func (n *Namer) nameInFile(job *stackJob, around *rangeTree, hasJIT bool, stack []sample.Site) (named int, err error) {
	r := around.region
	tables, err := n.tablesOf(job.ctx, r)
	if err != nil {
		return 0, err
	}
	callers := &tables[job.kindOf(&sample.Site{Return: true})]
	for i := 0; i < len(stack); i++ {
		if !hasJIT && stack[i].Return {
			if i += sample.NameCallers(stack[i:], callers.View(), &r.Mapping, around.start, around.end); i == len(stack) {
				break
			}
		}
		at := &stack[i]
		addr := sample.SiteAddr(at)
		if addr < around.start || at.Addr >= around.end {
			return i, nil
		}
		a := sample.AnswerOf(at)
		if !tables[job.kindOf(at)].Find(r.offset(addr), a) {
			if *a, err = job.ask(r, tables, at); a.Entry == nil {
				return i, err
			}
		}
		if hasJIT && !isSure(a.Depth > 0, a.Flags) {
			return i, nil
		}
		sample.SetFile(at, &r.Mapping)
	}
	return len(stack), nil
}

// frameBuffers are for lookups whose frames are copied if they are kept.
var frameBuffers = sync.Pool{New: func() any { return new([16]model.Frame) }}

// ask has a mapped file name an address, and adds the answer to its table. It returns the
// zero Answer for one that may not be kept.
func (job *stackJob) ask(r *region, tables *fileTables, at *sample.Site) (a answers.Answer, err error) {
	role, err := job.roleOf(at)
	if err != nil {
		return a, err
	}
	kind, offset := job.kindOf(at), r.offset(sample.SiteAddr(at))
	if role&answers.NotCalled != 0 {
		return job.lookUp(r, r.offset(at.Addr), &tables[kind], offset, role, false)
	}
	start, byFunction := uint64(0), false
	if at.Return {
		start, byFunction = r.file.CallerStart(job.ctx, offset)
	}
	if !byFunction {
		return job.lookUp(r, offset, &tables[kind], offset, role, kind == store.FunctionAnswers)
	}
	if functions := &tables[store.FunctionAnswers]; !functions.Find(start, &a) {
		if a, err = job.lookUp(r, start, functions, start, 0, true); a.Entry == nil {
			return a, err
		}
	}
	a.Role = role
	return tables[kind].AddAgain(offset, a), nil
}

// lookUp names a file offset, and adds the answer to a table under key.
func (job *stackJob) lookUp(r *region, offset uint64, table *answers.Table, key uint64, role answers.Role, trim bool) (answers.Answer, error) {
	buf := frameBuffers.Get().(*[16]model.Frame)
	defer frameBuffers.Put(buf)
	var res model.Result
	if err := r.file.LookupAnew(job.ctx, offset, buf[:], &res); err != nil || res.Degraded {
		return answers.Answer{}, err
	}
	if err := new(addressSpace).weigh(job.ctx, r, model.Query{Buf: buf[:]}, &res); err != nil {
		return answers.Answer{}, err
	}
	if trim {
		TrimToFunction(&res)
	}
	return table.Add(key, &res, role), nil
}

// roleOf judges an address, if it is part of a recorded chain.
func (job *stackJob) roleOf(at *sample.Site) (role answers.Role, err error) {
	if job.inspector == nil {
		return 0, nil
	}
	link, err := job.inspector.linkAt(job.ctx, job.process, job.time, unwind.Frame{Addr: at.Addr, Return: at.Return})
	if link.Linked {
		role |= answers.Linked
	}
	if link.Unlinked {
		role |= answers.Unlinked
	}
	if link.Root {
		role |= answers.Root
	}
	if at.Return && !link.Return {
		role |= answers.NotCalled
	}
	return role, err
}

// TrimToFunction leaves only the function of an answer, for a frame with unwind.MethodCallTarget.
func TrimToFunction(res *model.Result) {
	if n := len(res.Frames); n > 0 {
		res.Frames = res.Frames[n-1:]
		res.Frames[0].Line, res.Frames[0].Column = 0, 0
		res.Flags &^= model.FlagInlinesInferred
	}
}

// isSure reports whether a file's answer holds whatever a JIT map says.
func isSure(named bool, flags model.Flags) bool { return named && flags&^model.FlagAmbiguous == 0 }
