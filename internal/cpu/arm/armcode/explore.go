package armcode

import (
	"iter"
	"sync"
)

// Bounds on the work for one frame. The longest path without a call or a return
// in real code is an unrolled hash function, at some 10,000 instructions.
const (
	frameBudget  = 100_000 // instructions, over all searches
	searchBudget = 30_000  // instructions in one search
	maxPending   = 1024    // paths that wait for their turn
	anyCalls     = 1 << 15
)

// Linux's numbers for the system calls that do not come back.
const (
	sysExit        = 1
	sysSigreturn   = 119
	sysRTSigreturn = 173
	sysExitGroup   = 248
)

// event is a place on a path at which a search may find its answer.
type event uint8

const (
	atGoal event = iota // the search's goal is the next instruction
	atCall              // a call has been made, and has returned to the state's addr
	atJump              // a jump to somewhere unknown, held in regs[pc]
	atExit              // the thread ends
)

// search says which paths to follow.
type search struct {
	goal   uint32 // in either instruction set
	calls  uint16 // how many calls a path may pass
	budget int
}

// explorer follows paths through one program for one frame.
type explorer struct {
	*Program
	budget     int
	start, end uint32 // the function, if known
	last       inst   // the instruction behind the current event
	now, later []state
	targets    []uint32 // of the last switch
	seen       map[uint64]struct{}
	// loaded remembers isData, which takes half the time otherwise.
	loaded map[place]bool
}

// place is an address in the Program with an ID.
type place struct {
	id   uint64
	addr uint32
}

const maxLoaded = 1 << 14

var explorers = sync.Pool{New: func() any {
	return &explorer{seen: map[uint64]struct{}{}, loaded: map[place]bool{}}
}}

// paths yields the events of every path from start, those behind the fewest
// calls first. A state is valid until the next one is yielded.
func (e *explorer) paths(start state, q search) iter.Seq2[event, *state] {
	return func(yield func(event, *state) bool) {
		e.seen = emptied(e.seen)
		e.now, e.later = append(e.now[:0], start), e.later[:0]
		floor := max(e.budget-q.budget, 0)
		var s state
		for len(e.now)+len(e.later) > 0 && e.budget > floor {
			if len(e.now) == 0 {
				e.now, e.later = e.later, e.now
			}
			s, e.now = e.now[len(e.now)-1], e.now[:len(e.now)-1]
			if !e.follow(&s, q, floor, yield) {
				return
			}
		}
	}
}

// emptied clears a small map and replaces a large one, whose size each later
// clear would pay for.
func emptied[K comparable, V any](m map[K]V) map[K]V {
	if len(m) > 256 {
		return map[K]V{}
	}
	clear(m)
	return m
}

// follow runs one path to its end, and reports whether the search goes on.
func (e *explorer) follow(s *state, q search, floor int, yield func(event, *state) bool) bool {
	for ; e.budget > floor; e.budget-- {
		if s.addr|1 == q.goal|1 && !yield(atGoal, s) {
			return false
		}
		e.last = e.Code.decode(s.addr, s.it)
		in := &e.last
		s.regs[pc] = numberOf(s.addr&^1 + 8 - 4*(s.addr&1))
		s.addr, s.it = s.addr+uint32(in.length), s.it.next()
		if in.op == opInvalid && (in.cond == always || in.length == 0) {
			return true
		}
		if !e.executes(s, in) {
			continue
		}
		ev, stopped, alive := e.advance(s, in)
		if stopped && !yield(ev, s) {
			return false
		}
		if stopped && ev == atCall && s.calls <= q.calls && e.mayReturnTo(s.addr) {
			e.queue(&e.later, s)
		}
		if !alive {
			e.budget--
			return true
		}
	}
	return true
}

// executes settles an instruction's condition. If both outcomes are possible and
// differ in a way that matters, this path runs it and another one skips it.
func (e *explorer) executes(s *state, in *inst) bool {
	yes, no := s.flags&holds[in.cond], s.flags&^holds[in.cond]
	if yes == 0 || no == 0 {
		return no == 0
	}
	if in.op != opInvalid && in.op <= opLiteral && in.writes()&(bit(sp)|bit(lr)|bit(pc)) == 0 {
		s.forget(in.writes())
		if in.setsFlags {
			s.flags = anyFlags
		}
		return false
	}
	s.flags = no
	e.queue(&e.now, s)
	s.flags = yes
	return true
}

// advance runs one instruction. It reports any event, and whether the path is alive.
func (e *explorer) advance(s *state, in *inst) (ev event, stopped, alive bool) {
	switch in.op {
	case opInvalid:
		return 0, false, false
	case opIT:
		s.it = itState(in.imm)
	case opCompare:
		e.queue(&e.now, s)
		fallthrough
	case opBranch:
		if !e.Code.Contains(uint32(in.imm)) {
			s.regs[pc] = value{}
			return atJump, true, false
		}
		return 0, false, e.goTo(s, uint32(in.imm))
	case opCall:
		s.returnFromCall()
		return atCall, true, false
	case opSyscall:
		if n := s.regs[7]; n == numberOf(sysExit) || n == numberOf(sysExitGroup) {
			return atExit, true, false
		}
		s.forget(bit(0))
	case opTable:
		if in.rn == pc {
			e.targets = e.Code.offsets(e.targets[:0], s.addr&^1, uint32(in.imm))
			e.queueTargets(s)
			return 0, false, false
		}
		s.regs[pc] = value{}
		return atJump, true, false
	default:
		if in.savesLink() {
			if s.regs[lr].Kind == spent {
				return 0, false, false // a call did not return, and this is the next function
			}
			s.pushes++
		}
		s.execute(in, &e.Code)
		if in.writes()&bit(pc) != 0 {
			return e.jump(s, in)
		}
	}
	return 0, false, true
}

// jump follows a write to pc.
func (e *explorer) jump(s *state, in *inst) (ev event, stopped, alive bool) {
	target := s.regs[pc]
	switch {
	case s.regs[lr] == numberOf(s.addr): // "mov lr, pc" came first
		s.returnFromCall()
		return atCall, true, false
	case target.Kind == number:
		addr := uint32(target.Off)
		if !in.exchange {
			addr |= 1
		}
		if e.Code.Contains(addr) {
			return 0, false, e.goTo(s, addr)
		}
	case target.Kind >= tableSlot && e.queueCases(s, target):
		return 0, false, false
	}
	return atJump, true, false
}

// goTo moves a path, and reports whether it is the first to get there.
func (e *explorer) goTo(s *state, addr uint32) bool {
	s.addr, s.it = addr, 0
	return e.first(s)
}

func (e *explorer) first(s *state) bool {
	key := uint64(s.addr)<<16 | uint64(s.flags)
	_, seen := e.seen[key]
	e.seen[key] = struct{}{}
	return !seen
}

func (e *explorer) queue(list *[]state, s *state) {
	if len(*list) < maxPending && e.first(s) {
		*list = append(*list, *s)
	}
}

// mayReturnTo reports whether what follows a call can be more of its function.
func (e *explorer) mayReturnTo(addr uint32) bool {
	if e.end != 0 && addr&^1 == e.end {
		return false
	}
	return !e.isData(e.Code.skipPadding(addr))
}
