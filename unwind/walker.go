package unwind

import (
	"errors"
	"fmt"

	"github.com/symreplay/symreplay/internal/unwinding/cfi"
)

// DefaultMaxFrames is the limit of a Walker that sets none. It is more than fit
// in the largest stack copy that perf takes.
const DefaultMaxFrames = 1 << 14

// Walker walks stacks. It keeps the rules that it has worked out, for any
// number of Tables and processes, in a few megabytes at most; so reuse it. The
// zero value is ready. A Walker is for one goroutine at a time, and holds on to
// no Table, Space or Stack between walks.
type Walker struct {
	// MaxFrames limits the frames of one walk; zero means DefaultMaxFrames.
	MaxFrames int

	frameState

	abi     *abi
	space   Space
	stack   Stack
	code    Code // holds the pc
	other   Code // the last other answer from space
	err     error
	scratch [8]byte

	rules   cache[rule]
	guesser *guesser // made when code without a table is first met
	arm     armWalker
	machine cfi.Machine
	stub    stubContext
}

// frameState is the frame being left. A step turns it into its caller's.
type frameState struct {
	regs Regs
	// interrupted is set if the pc is the next instruction to run, and clear if
	// it is a return address.
	interrupted bool
	// looseSP is set if the stack pointer is a lower bound only, as it is after a
	// step by arm64's frame pointer.
	looseSP bool
	// cut is set once a register was lost because its slot is beyond the copy.
	cut bool
}

var errNoRegs = errors.New("the registers lack an architecture, a pc or a stack pointer")

// Walk returns the call stack of a thread, and why it ends there. The first
// frame is the pc itself; then come its callers, innermost first. The frames
// are written to buf[:0], which grows if need be.
//
// Once buf has room and the rules are cached, Walk allocates nothing and takes
// some tens of nanoseconds a frame. Whatever the input, the work for one frame
// is bounded, and the frames found before a stop are kept. regs is not changed.
func (w *Walker) Walk(space Space, regs *Regs, stack Stack, buf []Frame) ([]Frame, Stop) {
	w.regs, w.abi, w.space, w.stack = *regs, regs.Arch.abi(), space, stack
	w.interrupted, w.looseSP, w.cut, w.err = true, false, false, nil
	w.code, w.other = Code{}, Code{}
	frames, stop := w.walk(buf[:0])
	w.space, w.stack, w.code, w.other = nil, Stack{}, Code{}, Code{}
	w.machine.Release()
	return frames, w.settle(stop)
}

// Err returns the cause if the last walk ended with StopBadInfo: the file, the
// place and the damage. It is nil after any other stop.
func (w *Walker) Err() error { return w.err }

func (w *Walker) walk(frames []Frame) ([]Frame, Stop) {
	pc, hasPC := w.regs.get(w.abi.pc)
	if hasPC {
		frames = append(frames, Frame{Addr: pc})
	}
	sp, hasSP := w.regs.get(w.abi.sp)
	if !hasPC || !hasSP || w.abi.word == 0 {
		w.err = errNoRegs
		return frames, StopBadInfo
	}
	limit := w.MaxFrames
	if limit <= 0 {
		limit = DefaultMaxFrames
	}
	for level := 0; ; {
		if !w.code.holds(w.lookupPC()) && !w.enter() {
			return frames, StopUnmapped
		}
		method, stop := w.step()
		if stop != 0 {
			return frames, stop
		}
		lastPC, lastSP := pc, sp
		pc, sp = w.regs.r[w.abi.pc], w.regs.r[w.abi.sp]
		if level++; sp != lastSP {
			level = 0
		}
		switch {
		case level > maxLevelFrames || level > 0 && pc == lastPC:
			return frames, StopNoProgress
		case method == MethodSignal: // It may well lead to another stack.
			frames[len(frames)-1].Return = false // No call precedes a trampoline.
		case pc == 0:
			return frames, StopEnd
		case sp < lastSP:
			return frames, StopNoProgress
		}
		if len(frames) >= limit {
			return frames, StopDepth
		}
		frames = append(frames, Frame{Addr: pc, Return: !w.interrupted, Method: method})
	}
}

// maxLevelFrames is how many steps in a row may leave the stack pointer where it
// is: a leaf, and a caller or two that keep their return address in a register.
const maxLevelFrames = 3

func (w *Walker) step() (Method, Stop) {
	if w.regs.Arch == ARM {
		return w.stepARM()
	}
	return w.step64()
}

// settle makes Err agree with the stop.
func (w *Walker) settle(stop Stop) Stop {
	if stop != StopBadInfo {
		w.err = nil
	} else if w.err == nil {
		w.err = errLostRegister
	}
	return stop
}

// lookupPC returns an address inside the current instruction. After a call that
// never returns, a return address may belong to the next function.
func (w *Walker) lookupPC() uint64 {
	if w.interrupted {
		return w.regs.r[w.abi.pc]
	}
	return w.regs.r[w.abi.pc] - 1
}

// enter sets w.code for the current frame.
func (w *Walker) enter() bool {
	code := w.codeAt(w.lookupPC())
	if code == nil && !w.interrupted {
		// A signal trampoline can be the first thing in its page.
		w.interrupted = true
		code = w.codeAt(w.lookupPC())
	}
	if code == &w.other {
		w.code, w.other = w.other, w.code
	}
	return code != nil
}

// codeAt returns the code at a process address, or nil. The result is valid
// until the next call, which leaves w.code alone.
func (w *Walker) codeAt(addr uint64) *Code {
	if w.code.holds(addr) {
		return &w.code
	}
	if !w.other.holds(addr) {
		code, ok := w.space.CodeAt(addr)
		if !ok {
			return nil
		}
		if t := code.Table; t != nil && t.arch != 0 && t.arch != w.regs.Arch {
			code.Table = nil
		}
		w.other = code
	}
	return &w.other
}

// returnTo ends a step: the caller goes on at the return address ra, as it
// stood in a register or on the stack, with the stack pointer sp.
func (w *Walker) returnTo(ra, sp uint64) {
	if w.regs.Arch == ARM {
		w.regs.SetThumb(ra&1 != 0)
		w.regs.hasCPSR = false
		ra &^= 1
	}
	w.regs.lose(w.abi.ra) // The call overwrote it.
	w.regs.set(w.abi.pc, ra)
	w.regs.set(w.abi.sp, sp)
	w.interrupted, w.looseSP = false, false
}

var errLostRegister = errors.New("the unwind rule needs a register whose value is not known")

// lost returns the stop for a step that needs a register without a value.
func (w *Walker) lost() Stop {
	if w.cut {
		return StopStackCut
	}
	return StopBadInfo
}

// damaged records the cause of a StopBadInfo in the current code's Table.
func (w *Walker) damaged(err error) Stop {
	w.err = fmt.Errorf("%s: %w", w.code.Table.name, err)
	return StopBadInfo
}
