package perfdata

import (
	"context"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// stack is the room in which a sample's stack is put together.
type stack struct {
	links   []link
	regs    unwind.Regs
	unwound []unwind.Frame
}

// link is an address that is not yet named.
type link struct {
	perffile.Link
	method unwind.Method
	// inferred says that the step that found it is a guess.
	inferred bool
}

func (r *Reader) replay(ctx context.Context, rec *perffile.Record) (_ *symbolize.Sample, err error) {
	t := symbolize.Time(rec.Time)
	task, err := r.processes.Task(int(rec.PID), int(rec.TID))
	if err != nil {
		return nil, err
	}
	// A sample that comes out of order may see other mappings than the last one did.
	if r.records.Late > 0 {
		r.named.epoch++
	}
	r.sample = symbolize.Sample{
		PID: int(rec.PID), TID: int(rec.TID), Thread: task.Name, Time: t,
		Event: rec.Sample.Event.Name, Count: 1, Period: max(int64(rec.Sample.Period), 0),
		State: "kernel",
	}
	if rec.Sample.Event.Precise {
		r.correctMode(rec)
	}
	if rec.Mode == perffile.ModeUser || rec.Mode == perffile.ModeGuestUser {
		r.sample.State = "user"
	}
	space, doubt := r.userSpace(ctx, task, rec)
	r.sample.Stop, err = r.collect(ctx, space, rec)
	if err != nil {
		return nil, err
	}
	later := r.stack.leadWithSampled(rec)
	if err := r.name(ctx, space, task.HasJIT, doubt); err != nil {
		return nil, err
	}
	if later {
		r.sample.Stack = r.named.skipLater(r.sample.Stack)
	}
	return &r.sample, nil
}

// collect lists the addresses: the kernel's as it recorded them, then the
// user's from the best source that the sample has.
func (r *Reader) collect(ctx context.Context, space *symbolize.Process, rec *perffile.Record) (stop unwind.Stop, err error) {
	s, st := &rec.Sample, &r.stack
	st.links = st.links[:0]
	user := -1 // the place of the first user address
	for _, l := range s.Chain {
		if l.Mode == perffile.ModeUser && user < 0 {
			user = len(st.links)
		}
		st.links = append(st.links, link{Link: l})
	}
	switch {
	case s.HasStack && s.ABI != perffile.ABINone:
		if !st.setRegs(r.records.Arch, s) {
			r.notes.Add("Stack copies can be unwound on x86-64, x86, arm64 and ARM only. For other programs, record with --call-graph fp.")
			if user < 0 {
				stop = unwind.StopNoInfo
			}
			break
		}
		if user >= 0 {
			st.links = st.links[:user]
		}
		memory := unwind.Stack{Addr: st.regs.SP(), Data: s.Stack, BigEndian: r.records.BigEndian}
		st.unwound, stop, err = space.Unwind(ctx, r.sample.Time, &st.regs, memory, st.unwound[:0])
		for _, f := range st.unwound {
			st.links = append(st.links, link{perffile.Link{Addr: f.Addr, Mode: perffile.ModeUser, Return: f.Return}, f.Method, f.Inferred})
		}
	case len(s.Calls) > 0:
		if user >= 0 {
			st.links = st.links[:user+1]
		} else if rec.Mode == perffile.ModeUser {
			st.links = append(st.links, link{Link: perffile.Link{Addr: s.IP, Mode: rec.Mode}})
		}
		for _, call := range s.Calls { // the calls themselves, not their returns
			st.links = append(st.links, link{Link: perffile.Link{Addr: call, Mode: perffile.ModeUser}})
		}
	case user >= 0 && !r.records.Simpleperf && !s.Deferred:
		err = r.repairChain(ctx, space, s, user)
	}
	return stop, err
}

// setRegs reports whether the sample is of a CPU whose registers are known.
func (st *stack) setRegs(machine string, s *perffile.Sample) bool {
	st.regs = unwind.Regs{Arch: archOf(machine, s)}
	if st.regs.Arch != 0 {
		st.regs.SetPerf(s.Event.RegsMask, s.Regs)
	}
	return st.regs.Arch != 0
}
