package process

import (
	"context"
	"slices"

	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/unwind"
)

// A Chain is a call chain that was recorded by following frame pointers, with the buffers
// that its repair needs. Reuse it from sample to sample, and Release it after some hundred.
type Chain struct {
	// Sites holds the sampled address and its callers. It may grow or shrink.
	Sites []sample.Site
	// Stop is set as by unwind.Walker.ChainStop.
	Stop unwind.Stop

	frames    []unwind.Frame
	repaired  []sample.Site
	inspector inspector
}

// Release lets go of the files that the repairs so far have read. The Chain can be used again.
func (c *Chain) Release() { c.inspector.release() }

// NameChain repairs a chain as p.RepairChain does, and names it as Name does. What the code
// says of each address is kept with its answer, so a chain that lacks nothing costs no more
// than naming it.
func (n *Namer) NameChain(ctx context.Context, p *Process, t model.Time, regs *unwind.Regs, c *Chain) error {
	c.Stop = 0
	job := &stackJob{ctx: ctx, process: p, time: t, inspector: &c.inspector}
	if err := n.name(job, c.Sites); err != nil {
		return err
	}
	whole := sample.WholeFrom(c.Sites)
	if whole == 0 {
		return nil
	}
	leaf, isLeafGap := sample.LeafGapOf(c.Sites)
	isLeafGap = isLeafGap && whole == 1 && regs == nil && c.Sites[1].Return
	if isLeafGap {
		if known := n.leafGaps.get(leaf); known != nil {
			above := c.Sites[1]
			c.Sites = slices.Replace(c.Sites, 1, 2, known...)
			sample.Rebase(c.Sites[1:1+len(known)], &above)
			return nil
		}
	}
	// The frames past the last gap need no repair, unless a doubt reaches them.
	length := 0
	for _, next := range [...]int{whole + 1, whole + 2, len(c.Sites)} {
		if length == len(c.Sites) || length > 0 && !c.frames[len(c.frames)-1].Inferred {
			break
		}
		length = min(next, len(c.Sites))
		if err := c.repair(job, regs, length); err != nil {
			return err
		}
	}
	if err := n.nameRepaired(job, c, length); err != nil {
		return err
	}
	if isLeafGap && length == 2 && !slices.ContainsFunc(c.frames, isInferred) && sample.InOneMapping(c.repaired) {
		n.leafGaps.put(leaf, slices.Clone(c.repaired[1:]))
	}
	c.Sites = slices.Replace(c.Sites, 0, length, c.repaired...)
	return nil
}

func isInferred(f unwind.Frame) bool { return f.Inferred }

// nameRepaired sets c.repaired to the Sites of c.frames, which stand for so many of c.Sites.
func (n *Namer) nameRepaired(job *stackJob, c *Chain, length int) error {
	c.repaired = slices.Grow(c.repaired[:0], len(c.frames))[:len(c.frames)]
	job.inspector = nil
	rest := c.Sites[:length]
	for i, f := range c.frames {
		at := &c.repaired[i]
		*at = sample.SiteOfFrame(f)
		if f.Method == 0 {
			recorded := rest[0]
			rest = rest[1:]
			if recorded.Addr == at.Addr && recorded.Return == at.Return {
				recorded.Flags |= at.Flags
				*at = recorded
				continue
			}
		}
		if err := n.name(job, c.repaired[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// repair sets frames and Stop from the first addresses of the chain.
func (c *Chain) repair(job *stackJob, regs *unwind.Regs, length int) (err error) {
	c.frames = c.frames[:0]
	for i := range length {
		c.frames = append(c.frames, unwind.Frame{Addr: c.Sites[i].Addr, Return: i > 0 || c.Sites[i].Return})
	}
	c.frames, c.Stop, err = c.inspector.repair(job.ctx, job.process, job.time, regs, c.frames)
	return err
}
