//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"path"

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
	processes map[int]*symbolize.Process
	threads   map[int]string
	jits      []*symbolize.JIT
	samples   []sample
	lost      int64
}

type sample struct {
	symbolize.Sample
	process *symbolize.Process
	frames  []unwind.Frame
}

func newProfile() *profile {
	return &profile{
		files:     symbolize.NewFiles(symbolize.NewLocalFinder(""), warnings),
		processes: map[int]*symbolize.Process{},
		threads:   map[int]string{},
	}
}

func (p *profile) process(pid int) *symbolize.Process {
	if p.processes[pid] == nil {
		p.processes[pid] = symbolize.NewProcess(p.files)
	}
	return p.processes[pid]
}

func (p *profile) add(ctx context.Context, rec record) error {
	pid, tid := rec.task()
	switch rec.kind {
	case unix.PERF_RECORD_COMM:
		name, exec := rec.name()
		if p.threads[tid] = name; exec {
			p.process(pid).Exec(rec.time)
		}
	case unix.PERF_RECORD_FORK:
		pid, tid, parentPID, parentTID := rec.fork()
		if p.threads[tid] = p.threads[parentTID]; pid != parentPID {
			p.processes[pid] = p.process(parentPID).Fork(rec.time)
		}
	case unix.PERF_RECORD_MMAP2:
		m := rec.mapping()
		p.process(pid).Map(rec.time, m)
		// A runtime maps its jitdump so that profilers learn the path. It is followed
		// as it grows, for the unwind tables in it.
		if isDump, _ := path.Match("jit-*.dump", path.Base(m.File.Path)); isDump {
			jit, err := symbolize.OpenJitdump(m.File.Path, warnings, symbolize.WithFollow(nil))
			p.addJIT(pid, jit, err)
		}
	case unix.PERF_RECORD_LOST:
		p.lost += rec.lost()
	case unix.PERF_RECORD_SAMPLE:
		period, regs, stack := rec.sample()
		frames, stop, err := p.process(pid).Unwind(ctx, rec.time, &regs, stack, nil)
		p.samples = append(p.samples, sample{symbolize.Sample{
			PID: pid, TID: tid, Thread: p.threads[tid], Time: rec.time, Event: "cpu-clock", Period: period, Stop: stop,
		}, p.process(pid), frames})
		return err
	}
	return nil
}

// addJIT goes on without a map that cannot be read: its code then has a reason
// in place of a name.
func (p *profile) addJIT(pid int, jit *symbolize.JIT, err error) {
	if err == nil {
		p.jits = append(p.jits, jit)
		p.process(pid).AddJIT(jit)
	} else if !errors.Is(err, fs.ErrNotExist) {
		log.Print(err)
	}
}

func (p *profile) write(ctx context.Context, w io.Writer) error {
	for _, jit := range p.jits {
		if err := jit.Refresh(); err != nil {
			log.Print(err)
		}
	}
	for pid := range p.processes {
		jit, err := symbolize.OpenPerfMap(fmt.Sprintf("/tmp/perf-%d.map", pid), warnings)
		p.addJIT(pid, jit, err)
	}
	var out pprof.Profile
	for _, s := range p.samples {
		for _, f := range s.frames {
			res, err := s.process.Lookup(ctx, symbolize.Query{Addr: f.Addr, Return: f.Return, Time: s.Time})
			if err != nil {
				return err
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
	for _, jit := range p.jits {
		_ = jit.Close()
	}
	_ = p.files.Close()
}
