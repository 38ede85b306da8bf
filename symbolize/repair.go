package symbolize

import (
	"context"

	"github.com/symreplay/symreplay/internal/read/mapfile"
	"github.com/symreplay/symreplay/unwind"
)

// RepairChain corrects a chain of user addresses that was recorded at t by
// following frame pointers, as perf_event_open and eBPF's stack helpers do. It
// puts back a leaf's caller from the link register, and clears Return where no
// call has left the address; unwind.Walker.RepairChain says when. chain starts
// with the pc, and its other frames have Return set. regs may be nil. On arm64,
// give it Arch and x30.
//
// chain is changed in place, and may grow by one. RepairChain loads the files
// that the chain passes through, and a warm call with room in chain allocates
// nothing. The error is ctx's, or that of a caller's own Resolver.
func (p *Process) RepairChain(ctx context.Context, t Time, regs *unwind.Regs, chain []unwind.Frame) ([]unwind.Frame, error) {
	if err := ctx.Err(); err != nil || regs == nil && len(chain) < 2 {
		return chain, err
	}
	u := p.files.unwinders.take()
	defer p.files.unwinders.put(u)
	u.ctx, u.space, u.time = ctx, p.at(t), t
	var space unwind.Space = u
	if regs == nil {
		space = mappedFiles{u}
	}
	if fault := u.repair(space, regs, &chain); fault != nil {
		u.dropChanged(fault)
	}
	return chain, u.err
}

func (u *unwinder) repair(space unwind.Space, regs *unwind.Regs, chain *[]unwind.Frame) (fault error) {
	defer mapfile.Recover(mapfile.Guard(), &fault)
	*chain = u.walker.RepairChain(space, regs, *chain)
	return nil
}

// mappedFiles is a Space without JIT code, which costs most to look up.
type mappedFiles struct{ *unwinder }

func (m mappedFiles) CodeAt(addr uint64) (unwind.Code, bool) {
	r := m.space.ranges.find(addr)
	if m.err != nil || r == nil || r.region == nil {
		return unwind.Code{}, false
	}
	var code unwind.Code
	if r.region.file != nil {
		code = m.fileCode(r.region)
	}
	code.Start, code.End = r.start, r.end
	return code, true
}
