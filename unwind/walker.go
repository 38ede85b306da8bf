package unwind

import (
	"errors"
	"fmt"

	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/unwinding/cfi"
	"github.com/symreplay/symreplay/internal/unwinding/step"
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
	// Until, if not nil, is asked about each caller that a walk finds. If it
	// reports true, that frame is the last, and the Stop is zero. This hands the
	// stack over to code that knows a runtime's frames better: it starts from
	// Regs, and hands back by another Walk from [Regs.SetReturnAddress].
	Until func(pc uint64) bool

	frame frameState

	arch      Arch
	cpu       *cpu.CPU
	space     Space
	memory    step.Memory
	code      Code // holds the pc
	otherCode Code // the last other answer from space
	err       error
	// inTrial is set while steps are made only to see whether they can be.
	inTrial bool

	planner
	chainState
	machine cfi.Machine
	// These are buffers for the rules that no plan holds.
	entry, pushed step.Rule
}

// frameState is the frame being unwound, and how the walk has come to it.
type frameState struct {
	step.Frame
	source   step.Source
	inferred bool
	// checkAll is set for the rest of a walk once a frame was unwound without knowing
	// what it saved. From then on even a table's answer is checked like a guess.
	checkAll bool
	// switching is set for the rest of a walk that has passed the end of a throw, which overwrites saved registers.
	switching bool
	// notCalled is set if the pc was a return address, but follows no call.
	notCalled bool
	// funcOffset is the pc's offset in its function, plus one; 0 if unknown.
	funcOffset uint32
}

var (
	errNoRegs       = errors.New("the registers lack an architecture, a pc or a stack pointer")
	errLostRegister = errors.New("the unwind rule needs a register whose value is not known")
)

// Walk returns the call stack of a thread, and why it ends there. The first
// frame is the pc itself; then come its callers, innermost first. The frames
// are written to buf[:0], which grows if need be.
//
// Once buf has the capacity and the rules are cached, Walk allocates nothing. Whatever
// the input, the work for one frame is bounded, and the frames found before a
// stop are kept. regs is not changed.
func (w *Walker) Walk(space Space, regs *Regs, stack Stack, buf []Frame) ([]Frame, Stop) {
	w.begin(space, regs, stack)
	frames, stop := w.walk(buf[:0])
	w.end()
	if stop != StopBadInfo {
		w.err = nil
	} else if w.err == nil {
		w.err = errLostRegister
	}
	return frames, stop
}

// Err returns the cause if the last walk ended with StopBadInfo: the file, the
// place and the damage. It is nil after any other stop.
func (w *Walker) Err() error { return w.err }

// Regs returns the registers of the last frame of the last walk, as far as they
// are known. None is known after StopNoProgress, StopDepth or a null return address.
func (w *Walker) Regs() Regs {
	return Regs{Arch: w.arch, values: w.frame.Regs, returned: !w.frame.Interrupted}
}

func (w *Walker) begin(space Space, regs *Regs, stack Stack) {
	w.arch, w.cpu, w.space, w.err, w.inTrial = regs.Arch, regs.Arch.cpu(), space, nil, false
	w.memory = step.Memory{Addr: stack.Addr, Data: stack.Data, Rest: stack.Rest, BigEndian: stack.BigEndian}
	w.frame = frameState{Frame: step.Frame{Regs: regs.values, ABI: &w.cpu.ABI, Memory: &w.memory, Interrupted: !regs.returned}}
	w.code, w.otherCode = Code{}, Code{}
}

func (w *Walker) end() {
	w.space, w.memory, w.code, w.otherCode = nil, step.Memory{}, Code{}, Code{}
	w.machine.Release()
}

// maxLevelFrames is how many steps in a row may leave the stack pointer where it
// is: a leaf, and a caller or two that keep their return address in a register.
const maxLevelFrames = 3

func (w *Walker) walk(frames []Frame) ([]Frame, Stop) {
	f := &w.frame
	pc, hasPC := f.Get(w.cpu.PC)
	if hasPC {
		pc = w.stripSignature(pc)
		f.Set(w.cpu.PC, pc)
		frames = append(frames, Frame{Addr: pc, Return: !f.Interrupted})
	}
	sp, hasSP := f.Get(w.cpu.SP)
	if !hasPC || !hasSP || w.cpu.Word == 0 {
		w.err = errNoRegs
		return frames, StopBadInfo
	}
	limit := w.MaxFrames
	if limit <= 0 {
		limit = DefaultMaxFrames
	}
	for level := 0; ; {
		if more := w.stepThroughKnownCalls(frames, limit); len(more) > len(frames) {
			frames, pc, sp, level = more, f.PC(), f.SP(), 0
		}
		if stop := w.step(); stop != 0 {
			return frames, stop
		}
		lastPC, lastSP := pc, sp
		pc, sp = f.PC(), f.SP()
		level++
		if sp != lastSP {
			level = 0
		}
		var stop Stop
		switch {
		case level > maxLevelFrames || level > 0 && pc == lastPC:
			stop = StopNoProgress
		case f.source == step.Signal: // It may well lead to another stack.
			frames[len(frames)-1].Return = false // No call precedes a trampoline.
		case pc == 0:
			stop = StopEnd
		case sp < lastSP && lastSP-sp < largestCopy:
			stop = StopNoProgress
		}
		if stop == 0 && len(frames) >= limit {
			stop = StopDepth
		}
		if stop != 0 {
			f.Regs = step.Regs{} // They belong to a frame that is not reported.
			return frames, stop
		}
		frames = append(frames, Frame{Addr: pc, Return: !f.Interrupted, Method: Method(f.source), Inferred: f.inferred || f.switching})
		if w.Until != nil && w.Until(pc) {
			return frames, 0
		}
	}
}

// lookupPC returns an address inside the current instruction. After a call that
// never returns, a return address may belong to the next function.
func (w *Walker) lookupPC() uint64 {
	if w.frame.Interrupted {
		return w.frame.PC()
	}
	return w.frame.PC() - 1
}

// selectCode sets w.code for the current frame.
func (w *Walker) selectCode() bool {
	code := w.codeAt(w.lookupPC())
	if code == nil && !w.frame.Interrupted {
		// A signal trampoline can be the first thing in its page.
		code = w.codeAt(w.frame.PC())
		w.frame.Interrupted = code != nil
	}
	if code == &w.otherCode {
		w.code, w.otherCode = w.otherCode, w.code
	}
	return code != nil
}

// codeAt returns the code at a process address, or nil. The result is valid
// until the next call, which leaves w.code alone.
func (w *Walker) codeAt(addr uint64) *Code {
	if w.code.holds(addr) {
		return &w.code
	}
	return w.otherCodeAt(addr)
}

func (w *Walker) otherCodeAt(addr uint64) *Code {
	if !w.otherCode.holds(addr) {
		code, ok := w.space.CodeAt(addr)
		if !ok {
			return nil
		}
		if t := code.Table; t != nil && (w.arch == 0 || t.arch != 0 && t.arch != w.arch) {
			code.Table = nil
		}
		w.otherCode = code
	}
	return &w.otherCode
}

// stripSignature takes any signature off a code address. No recording says how wide
// signatures are, so the width that leads to code is taken.
func (w *Walker) stripSignature(addr uint64) uint64 {
	if w.cpu.AddressBits == nil {
		return addr
	}
	return w.stripToKnownCode(addr)
}

func (w *Walker) stripToKnownCode(addr uint64) uint64 {
	widths := w.cpu.AddressBits
	if w.codeAt(addr-1) != nil || w.codeAt(addr) != nil {
		return addr
	}
	for _, n := range widths {
		if bare := addr & (1<<n - 1); w.codeAt(bare-1) != nil || w.codeAt(bare) != nil {
			return bare
		}
	}
	return addr & (1<<widths[0] - 1)
}

// stopForDamage records the cause of a StopBadInfo in the current code's Table.
func (w *Walker) stopForDamage(err error) Stop {
	w.err = fmt.Errorf("%s: %w", w.code.Table.name, err)
	return StopBadInfo
}
