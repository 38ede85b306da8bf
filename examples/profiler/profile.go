//go:build linux

package main

import (
	"context"
	"io"
	"log"

	"golang.org/x/sys/unix"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/pprof"
	"github.com/symreplay/symreplay/unwind"
)

var warnings = symbolize.WithWarnings(func(err error) { log.Print(err) })

// profile unwinds each sample as it comes, since a copy of the stack is too large
// to keep. It names them at the end, when the runtimes have flushed their maps;
// a Process remembers what each address was at the time.
type profile struct {
	files     *symbolize.Files
	processes *symbolize.Processes
	samples   []sample
	lost      int64
}

type sample struct {
	symbolize.Sample
	process *symbolize.Process
	frames  []unwind.Frame
}

func newProfile() (*profile, error) {
	files := symbolize.NewFiles(symbolize.NewLocalFinder(""), warnings)
	// JIT maps are followed as they grow, for the unwind tables in them.
	processes, err := symbolize.NewProcesses(files, warnings, symbolize.WithFollow(nil))
	return &profile{files: files, processes: processes}, err
}

func (p *profile) add(ctx context.Context, rec record) error {
	pid, tid := rec.task()
	switch rec.kind {
	case unix.PERF_RECORD_COMM:
		if name, exec := rec.name(); exec {
			p.processes.Exec(rec.time, pid, name)
		} else {
			p.processes.Rename(pid, tid, name)
		}
	case unix.PERF_RECORD_FORK:
		pid, tid, parentPID, parentTID := rec.fork()
		return p.processes.Fork(rec.time, parentPID, parentTID, pid, tid)
	case unix.PERF_RECORD_MMAP2:
		p.processes.Map(rec.time, pid, rec.mapping())
	case unix.PERF_RECORD_LOST:
		p.lost += rec.lost()
	case unix.PERF_RECORD_SAMPLE:
		task, err := p.processes.Task(pid, tid)
		if err != nil {
			return err
		}
		period, regs, stack := rec.sample()
		frames, stop, err := task.Process.Unwind(ctx, rec.time, &regs, stack, nil)
		p.samples = append(p.samples, sample{symbolize.Sample{
			PID: pid, TID: tid, Thread: task.Name, Time: rec.time, Event: "cpu-clock", Period: period, Stop: stop,
		}, task.Process, frames})
		return err
	}
	return nil
}

func (p *profile) write(ctx context.Context, w io.Writer) error {
	if err := p.processes.Refresh(); err != nil {
		log.Print(err)
	}
	for _, note := range p.processes.Notes() {
		log.Print(note)
	}
	var out pprof.Profile
	for _, s := range p.samples {
		for _, f := range s.frames {
			res, err := s.process.Lookup(ctx, symbolize.Query{Addr: f.Addr, Return: f.Return, Time: s.Time})
			if err != nil {
				return err
			}
			if f.Inferred {
				res.Flags |= symbolize.FlagCallerInferred
			}
			s.Stack = append(s.Stack, symbolize.Location{Addr: f.Addr, Return: f.Return, Result: res})
		}
		out.Add(&s.Sample)
	}
	if p.lost > 0 {
		log.Printf("%d samples were lost; lower -F", p.lost)
	}
	return out.Write(w)
}

func (p *profile) close() {
	_ = p.processes.Close()
	_ = p.files.Close()
}
