package perfdata

import (
	"context"
	"slices"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// repairChain corrects the user's part of a recorded chain, which starts at the
// link numbered user.
func (r *Reader) repairChain(ctx context.Context, space *symbolize.Process, s *perffile.Sample, user int) (err error) {
	st := &r.stack
	st.unwound = st.unwound[:0]
	for _, l := range st.links[user:] {
		if l.Mode != perffile.ModeUser {
			break
		}
		st.unwound = append(st.unwound, unwind.Frame{Addr: l.Addr, Return: l.Return})
	}
	recorded := len(st.unwound)
	var regs *unwind.Regs
	if s.ABI != perffile.ABINone && st.setRegs(r.records.Arch, s) {
		regs = &st.regs
	}
	st.unwound, err = space.RepairChain(ctx, r.sample.Time, regs, st.unwound)
	if len(st.unwound) > recorded {
		st.links = slices.Insert(st.links, user, link{})
	}
	for i, f := range st.unwound {
		st.links[user+i] = link{perffile.Link{Addr: f.Addr, Mode: perffile.ModeUser, Return: f.Return}, f.Method, f.Inferred}
	}
	return err
}
