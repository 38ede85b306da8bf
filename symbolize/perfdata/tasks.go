package perfdata

import (
	"time"

	"github.com/symreplay/symreplay/symbolize"
)

const (
	// A thread is still sampled in the kernel after its exit is recorded, so it is
	// kept for that long, unless too many others exit meanwhile.
	exitGrace = symbolize.Time(100 * time.Millisecond)
	maxExited = 1024

	// historyKept is how far back a process's mappings are known, for the samples
	// that come out of order.
	historyKept = symbolize.Time(time.Second)
)

// tasks holds the live threads and processes.
type tasks struct {
	files     *symbolize.Files
	threads   map[int32]*thread
	processes map[int32]*process
	exited    []exit // oldest first
}

type thread struct {
	tid     int32
	name    string
	process *process
	exited  bool
}

type exit struct {
	thread *thread
	time   symbolize.Time
}

// process lives as long as one of its threads.
type process struct {
	pid     int32
	threads map[*thread]struct{}
	program
}

// program is the part of a process that an exec replaces.
type program struct {
	space *symbolize.Process
	// began is zero for a program that ran before the recording did.
	began     symbolize.Time
	forgotten symbolize.Time
	jit       jitState
}

func newTasks(files *symbolize.Files) *tasks {
	return &tasks{files: files, threads: map[int32]*thread{}, processes: map[int32]*process{}}
}

// thread returns the thread of that ID, and makes it if its start was not recorded.
func (ts *tasks) thread(pid, tid int32) *thread {
	if th := ts.threads[tid]; th != nil && th.process.pid == pid {
		return th
	}
	p := ts.processes[pid]
	if p == nil {
		p = ts.addProcess(pid, program{space: symbolize.NewProcess(ts.files)})
	}
	name := ""
	if leader := ts.threads[pid]; leader != nil {
		name = leader.name
	} else if pid == 0 {
		name = "swapper" // the idle task has no records
	}
	return ts.addThread(p, tid, name)
}

func (ts *tasks) addProcess(pid int32, prog program) *process {
	if old := ts.processes[pid]; old != nil { // the ID has been reused
		for th := range old.threads {
			ts.remove(th)
		}
	}
	p := &process{pid: pid, threads: map[*thread]struct{}{}, program: prog}
	ts.processes[pid] = p
	return p
}

func (ts *tasks) addThread(p *process, tid int32, name string) *thread {
	th := &thread{tid: tid, name: name, process: p}
	p.threads[th] = struct{}{}
	if old := ts.threads[tid]; old != nil {
		ts.remove(old)
	}
	ts.threads[tid] = th
	return th
}

func (ts *tasks) remove(th *thread) {
	if ts.threads[th.tid] != th {
		return
	}
	p := th.process
	delete(ts.threads, th.tid)
	delete(p.threads, th)
	if len(p.threads) == 0 {
		delete(ts.processes, p.pid)
		p.jit.release()
	}
}

// fork starts a thread of the parent's process or, with another pid, a copy of it.
func (ts *tasks) fork(t symbolize.Time, parent *thread, pid, tid int32) {
	p := parent.process
	if pid != p.pid {
		p = ts.addProcess(pid, program{space: p.space.Fork(t), began: t, jit: p.jit.inherit()})
	}
	ts.addThread(p, tid, parent.name)
}

// exec gives th's process a new program, of which th is the only thread.
func (ts *tasks) exec(t symbolize.Time, th *thread) {
	p := th.process
	for other := range p.threads {
		if other != th {
			ts.remove(other)
		}
	}
	th.exited = false // any thread that calls exec takes the leader's place
	p.jit.release()
	p.program = program{space: symbolize.NewProcess(ts.files), began: t}
}

func (ts *tasks) exit(t symbolize.Time, tid int32) {
	if th := ts.threads[tid]; th != nil {
		th.exited = true
		ts.exited = append(ts.exited, exit{th, t})
	}
	for len(ts.exited) > maxExited || len(ts.exited) > 0 && ts.exited[0].time+exitGrace < t {
		if th := ts.exited[0].thread; th.exited {
			ts.remove(th)
		}
		ts.exited[0], ts.exited = exit{}, ts.exited[1:]
	}
}

func (ts *tasks) close() {
	for _, th := range ts.threads {
		ts.remove(th)
	}
}

// add maps m at t, and drops the states that no sample will ask about.
func (p *program) add(t symbolize.Time, m symbolize.Mapping) {
	p.space.Map(t, m)
	if t > p.forgotten+2*historyKept {
		p.forgotten = t - historyKept
		p.space.Forget(p.forgotten)
	}
}
