package perfdata

import (
	"context"
	"slices"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// draft is a sample with all that is needed to give it its Stack, whatever is read
// after it.
type draft struct {
	symbolize.Sample
	number int64
	// space is the program that the user frames are of, and doubt their flags.
	space *symbolize.Process
	doubt symbolize.Flags

	// ip is the sampled address; its Addr is valid only if hasIP.
	ip    perffile.Link
	hasIP bool
	// skids says that the chain is of a moment after the one at which ip was noted.
	skids bool
	// thumbBit is left in return addresses by a 32-bit ARM kernel.
	thumbBit uint64

	// chain is what was recorded, and its user part starts at the index user.
	chain []perffile.Link
	user  int
	need  need
	regs  *unwind.Regs // nil if they are not known
	stack unwind.Stack
}

// need says what the user part of a recorded chain lacks.
type need uint8

const (
	needNothing  need = iota
	needChecking      // of each return address by itself
	needRepair        // with the registers, or of addresses that may have a Thumb bit
	needUnwinding
)

// draft adds a sample to b.
func (r *Reader) draft(ctx context.Context, b *batch, rec *perffile.Record) error {
	task, err := r.processes.Task(int(rec.PID), int(rec.TID))
	if err != nil {
		return err
	}
	s, t := &rec.Sample, symbolize.Time(rec.Time)
	if s.Event.Precise {
		r.correctMode(rec)
	}
	number := r.deferred.noteDraft()
	if !r.kernel.described && (rec.Mode == perffile.ModeKernel || slices.ContainsFunc(s.Chain, inKernel)) {
		r.describeKernel()
	}
	space, doubt := r.userSpace(ctx, task, rec)
	b.drafts = append(b.drafts, draft{})
	d := &b.drafts[len(b.drafts)-1]
	d.PID, d.TID, d.Thread, d.Time = int(rec.PID), int(rec.TID), task.Name, t
	d.Event, d.Count, d.Period, d.State = s.Event.Name, 1, max(int64(s.Period), 0), "kernel"
	if rec.Mode == perffile.ModeUser || rec.Mode == perffile.ModeGuestUser {
		d.State = "user"
	}
	d.number, d.space, d.doubt = number, space.Snapshot(t), doubt
	d.ip, d.hasIP, d.skids = perffile.Link{Addr: s.IP, Mode: rec.Mode}, s.HasIP, s.Event.Precise && len(s.Calls) == 0
	if isARM32(r.records.Arch) {
		d.thumbBit = 1
	}
	if r.records.Files != nil {
		b.embedded = r.nameEmbedded
	}
	r.draftChain(b, d, s)
	return nil
}

func inKernel(l perffile.Link) bool { return l.Mode == perffile.ModeKernel }
func inUser(l perffile.Link) bool   { return l.Mode == perffile.ModeUser }

// draftChain takes the kernel's addresses as it recorded them, and the user's from
// the best source that the sample has.
func (r *Reader) draftChain(b *batch, d *draft, s *perffile.Sample) {
	first := len(b.chains)
	b.chains = append(b.chains, s.Chain...)
	d.user = slices.IndexFunc(s.Chain, inUser)
	if regs, ok := regsOf(r.records.Arch, s); ok {
		b.regs = append(b.regs, regs)
		d.regs = &b.regs[len(b.regs)-1]
	}
	switch copied := s.HasStack && s.ABI != perffile.ABINone; {
	case copied && d.regs == nil:
		r.notes.Add("Stack copies can be unwound on x86-64, x86, arm64 and ARM only. For other programs, record with --call-graph fp.")
		if d.user < 0 {
			d.Stop = unwind.StopNoInfo
		}
	case copied:
		if d.user >= 0 {
			b.chains = b.chains[:first+d.user]
		}
		d.need, d.stack = needUnwinding, unwind.Stack{Addr: d.regs.SP(), Data: s.Stack, BigEndian: r.records.BigEndian}
		if !r.inStep() && !s.StackLasts {
			d.stack.Data = b.copyOf(s.Stack)
		}
	case len(s.Calls) > 0:
		if d.user >= 0 {
			b.chains = b.chains[:first+d.user+1]
		} else if inUser(d.ip) {
			b.chains = append(b.chains, d.ip)
		}
		for _, call := range s.Calls { // the calls themselves, not their returns
			b.chains = append(b.chains, perffile.Link{Addr: call, Mode: perffile.ModeUser})
		}
	case d.user >= 0 && !r.records.Simpleperf && !s.Deferred:
		d.need = needRepair
		if arch := r.records.Arch; d.regs == nil && (arch == "x86_64" || isX86(arch)) {
			d.need = needChecking
		}
	}
	d.chain = b.chains[first:]
}

// regsOf reports false for a sample without registers, or of a CPU that is not known.
func regsOf(machine string, s *perffile.Sample) (regs unwind.Regs, ok bool) {
	if s.ABI != perffile.ABINone {
		regs.Arch = archOf(machine, s)
	}
	if regs.Arch != 0 {
		regs.SetPerf(s.Event.RegsMask, s.Regs)
	}
	return regs, regs.Arch != 0
}
