package flow

// Limits on the work for one question.
const (
	maxSteps   = 4096
	maxPending = 64
	seenSlots  = 2 * maxSteps
)

// Frame says where the caller's registers are.
type Frame struct {
	// Return is never Unknown. SP is the stack pointer after returning.
	Return, SP, FP Value
	// Calls counts the calls that were assumed to return on the way.
	Calls int
	// Sure is set if the path is known to be a real one: from the start, that it
	// needs no switch table, and forward, that it passes no call either.
	Sure bool
}

func (f Frame) fuller(than Frame) bool {
	return than.Return.Kind == Unknown || f.SP.Off > than.SP.Off
}

// Function is the code to be read.
type Function struct {
	ISA  *ISA
	Text Text
	// Start and End are the function's bounds, or both zero if not known.
	Start, End uint64
}

func (f *Function) holds(addr uint64) bool { return f.Start <= addr && addr < f.End }

// Reader reads functions. It allocates nothing. The zero value is ready, for
// one goroutine at a time.
type Reader struct {
	state state
	// pending is a ring of paths yet to be followed. Branches go in at the
	// front and calls at the back, so paths with fewer calls are tried first.
	pending      [maxPending]state
	front, count int
	steps        int
	// Switch tables are not read. Code that only they lead to has the frame that
	// was there at the jump; of several, the fullest, as others are tail calls.
	atSwitch Frame
	seen     [seenSlots]uint32
}

// Forward follows the code from pc to a return, or failing that to where the
// frame pointer is set up. afterCall says that pc is a
// return address.
func (r *Reader) Forward(f *Function, pc uint64, afterCall bool) (Frame, bool) {
	r.begin(f, pc)
	if afterCall {
		r.state.call()
		if !r.returnsTo(f, pc-1, pc) {
			return Frame{}, false
		}
	}
	var atSetup Frame // serves in the prologue of a function that never returns
	for s := &r.state; r.steps < maxSteps; {
		st := r.execute(f)
		if frame, ok := s.leave(st, f.End != 0); ok {
			return frame, true
		}
		if atSetup.Return.Kind == Unknown && s.calls+s.doubts == 0 {
			atSetup = s.frameRecord()
		}
		if st.control == computed && f.End == 0 {
			// With no way from the start, hope that a case of the switch comes next.
			st.control = doubtful
		}
		if !r.advance(f, st) && !r.resume() {
			break
		}
	}
	return atSetup, atSetup.Return.Kind != Unknown
}

// TailCall follows the code straight from pc to a computed jump, and takes that
// for a tail call, though it may as well be a switch.
func (r *Reader) TailCall(f *Function, pc uint64) (Frame, bool) {
	for r.begin(f, pc); r.steps < maxSteps; {
		switch st := r.execute(f); st.control {
		case next, padding:
			r.advance(f, st)
		case computed:
			return r.state.leave(step{control: stubJump}, true)
		default:
			return Frame{}, false
		}
	}
	return Frame{}, false
}

// FromStart follows the code from the function's start to pc.
func (r *Reader) FromStart(f *Function, pc uint64, afterCall bool) (Frame, bool) {
	if r.Reaches(f, pc, afterCall) {
		return r.state.entered()
	}
	kind := r.atSwitch.Return.Kind
	return r.atSwitch, kind == Memory || kind == Register && !afterCall
}

// Reaches reports whether a path leads from the function's start to pc.
func (r *Reader) Reaches(f *Function, pc uint64, afterCall bool) bool {
	r.begin(f, f.Start)
	for s := &r.state; r.steps < maxSteps && f.End != 0; {
		if s.pc == pc && !afterCall {
			return true
		}
		var st step
		_, hadBase := s.base()
		if f.holds(s.pc) {
			st = r.execute(f)
		}
		if _, hasBase := s.base(); hadBase && !hasBase && st.control == next {
			st.control = doubtful // Another way to pc may keep track of the stack.
		}
		if afterCall && st.control == call && s.pc+uint64(st.size) == pc {
			s.call()
			s.calls-- // This one is known to be running.
			return true
		}
		if st.control == computed || st.control == stubJump {
			if frame, ok := s.entered(); ok && frame.fuller(r.atSwitch) {
				frame.Sure = false
				r.atSwitch = frame
			}
		}
		if !r.advance(f, st) && !r.resume() {
			break
		}
	}
	return false
}

// Closed reports whether a call to the function cannot end up in another one
// but by further calls: no jump leaves it, and it does not run off its end.
func (r *Reader) Closed(f *Function) bool {
	r.state.reset(f.ISA, f.Start)
	last := stuck
	for s, n := &r.state, 0; s.pc < f.End; n++ {
		st := f.ISA.execute(s, f.Text.At(s.pc))
		switch c := st.control; {
		case n == maxSteps || st.size == 0 || c == computed || c == stubJump:
			return false
		case (c == jump || c == branch) && !f.holds(st.target):
			return false
		case c == call && st.target > f.Start && st.target < f.End:
			return false // a retpoline
		case c != padding:
			last = c
		}
		s.pc += uint64(st.size)
	}
	return last != next && last != branch
}

func (r *Reader) begin(f *Function, pc uint64) {
	r.state.reset(f.ISA, pc)
	r.count, r.steps, r.atSwitch = 0, 0, Frame{}
	clear(r.seen[:])
}

// execute runs one instruction, unless some path has been there already.
func (r *Reader) execute(f *Function) step {
	r.steps++
	key := uint32(r.state.pc) + 1
	for i := key * 0x9e3779b1 >> 16; ; i++ {
		switch slot := &r.seen[i%seenSlots]; *slot {
		case key:
			return step{}
		case 0:
			*slot = key
			return f.ISA.execute(&r.state, f.Text.At(r.state.pc))
		}
	}
}

// advance moves past an instruction, and returns false if the path ends or waits.
func (r *Reader) advance(f *Function, st step) bool {
	s := &r.state
	here, after := s.pc, s.pc+uint64(st.size)
	switch st.control {
	case next, padding:
		s.pc = after
	case jump:
		s.pc = st.target
	case branch:
		if s.pc = st.target; r.count < maxPending {
			r.front, r.count = (r.front+maxPending-1)%maxPending, r.count+1
			r.pending[r.front] = *s
		}
		s.pc = after
	case call, doubtful:
		if st.control == call {
			s.call()
		} else {
			s.doubts++
		}
		if s.pc = after; !r.returnsTo(f, here, after) {
			return false
		}
		if r.count == maxPending {
			return true
		}
		r.pending[(r.front+r.count)%maxPending] = *s
		r.count++
		return false
	default:
		return false
	}
	return true
}

// returnsTo is false for a call that is the last thing in its function.
func (r *Reader) returnsTo(f *Function, callAddr, after uint64) bool {
	return !f.holds(callAddr) || f.holds(after)
}

func (r *Reader) resume() bool {
	if r.count == 0 {
		return false
	}
	r.state = r.pending[r.front]
	r.front, r.count = (r.front+1)%maxPending, r.count-1
	return true
}
