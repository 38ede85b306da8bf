package vm

import (
	"encoding/binary"

	"github.com/symreplay/symreplay/internal/cpu/amd64"
	"github.com/symreplay/symreplay/internal/introspect"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/unwind"
)

// A position is a frame's registers.
type position struct {
	pc, sp, fp uint64
	// interrupted says that pc is the next instruction, and no return address.
	interrupted bool
	// regs has the other registers, until the walk leaves the first Java frame.
	regs *unwind.Regs
	// calledJava says that the callee was a Java method, which only some places call.
	calledJava bool
	// inferred says that the step to here was a guess.
	inferred bool
}

// inside returns an address within the current instruction, or within the call.
func (p *position) inside() uint64 {
	if p.interrupted {
		return p.pc
	}
	return p.pc - 1
}

// register returns zero for one whose value is lost.
func (p *position) register(n int) uint64 {
	if p.regs == nil {
		return 0
	}
	value, _ := p.regs.Get(n)
	return value
}

// A frame is a position whose code has been identified.
type frame struct {
	position
	blob *blob // nil for native code

	// An interpreted frame has a method and the index of its bytecode.
	method *method
	bci    int32
	// A compiled frame is exact if a PcDesc gives its scope, and frameless in its
	// prologue and epilogue, where nothing is inlined.
	scope            uint32
	exact, frameless bool
	// stub names a stub within its blob, if that is known.
	stub string
	// stuck says that its caller could not be found.
	stuck bool
}

// A walk is one sample's.
type walk struct {
	*Reader
	stack unwind.Stack
	// trials is how many more frames may be visited to test candidates for a caller.
	trials int
}

const (
	maxTrials = 1024
	// lookahead is how many frames beyond a candidate must be sound for it to be taken.
	lookahead = 3
	// enterSize is the length of "push rbp; mov rbp, rsp".
	enterSize = 4
)

// Walk implements introspect.Reader.
func (r *Reader) Walk(t model.Time, regs *unwind.Regs, stack unwind.Stack, native introspect.NativeWalk, buf []introspect.Frame) ([]introspect.Frame, unwind.Stop) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.begin(t) // until the code heaps are known, all code is native
	w := walk{Reader: r, stack: stack, trials: maxTrials}
	current := *regs
	frames := buf[:0]
	next := unwind.Frame{Addr: regs.PC()}
	for {
		if !r.inCodeCache(next.Addr) {
			found, stop := native(&current, r.inCodeCache)
			for i := range found {
				if i > 0 {
					frames = append(frames, introspect.Frame{Frame: next})
					next = found[i]
				}
			}
			if stop != 0 || len(found) < 2 || !r.inCodeCache(next.Addr) {
				return append(frames, introspect.Frame{Frame: next}), max(stop, unwind.StopEnd)
			}
		}
		var stop unwind.Stop
		frames, next, stop = w.generatedFrames(frames, next, &current)
		if stop != 0 {
			return frames, stop
		}
	}
}

// generatedFrames appends the frames in the code cache from first on. Unless the walk
// stops, it returns the native caller of the last, and sets regs to that one's.
func (w *walk) generatedFrames(frames []introspect.Frame, first unwind.Frame, regs *unwind.Regs) ([]introspect.Frame, unwind.Frame, unwind.Stop) {
	start := position{pc: first.Addr, sp: regs.SP(), interrupted: !first.Return, regs: regs}
	start.fp = start.register(amd64.RBP)
	found := first
	f, stop := w.identify(start)
	for {
		var caller frame
		if stop == 0 {
			caller, stop = w.caller(&f)
			f.stuck = stop == unwind.StopNoInfo
		}
		found.Addr = f.pc // a deoptimized frame's true return address
		frames = append(frames, introspect.Frame{Frame: found, Name: w.nameOf(&f)})
		if stop == 0 && len(frames) >= unwind.DefaultMaxFrames {
			stop = unwind.StopDepth
		}
		if stop != 0 {
			return frames, unwind.Frame{}, stop
		}
		f = caller
		found = unwind.Frame{Addr: f.pc, Return: true, Method: unwind.MethodRuntime, Inferred: f.inferred}
		if f.blob == nil {
			*regs = unwind.Regs{Arch: unwind.AMD64}
			regs.SetReturnAddress(f.pc)
			regs.SetSP(f.sp)
			regs.Set(amd64.RBP, f.fp)
			return frames, found, 0
		}
	}
}

// word reads the stack. An address above the copy means that the copy was too short,
// and any other that the walk has gone astray.
func (w *walk) word(addr uint64) (uint64, unwind.Stop) {
	const maxStackSize = 1 << 30
	offset := addr - w.stack.Addr
	if size := uint64(len(w.stack.Data)); offset < size && size-offset >= wordSize {
		return binary.LittleEndian.Uint64(w.stack.Data[offset:]), 0
	}
	if offset > maxStackSize {
		return 0, unwind.StopNoInfo
	}
	if w.stack.Rest != nil {
		rest := memory{source: w.stack.Rest}
		if value, ok := rest.get(addr, field{size: wordSize}); ok {
			return value, 0
		}
	}
	return 0, unwind.StopStackCut
}

// identify finds the code at a position in the code cache, and stops if no frame can be there.
func (w *walk) identify(p position) (frame, unwind.Stop) {
	f := frame{position: p, blob: w.blobAt(p.inside())}
	switch {
	case f.blob == nil:
		return f, unwind.StopNoInfo
	case f.blob.kind == nmethodBlob:
		return f, w.identifyCompiled(&f)
	case f.blob.kind == interpreterBlob:
		return f, w.identifyInterpreted(&f)
	case p.calledJava && p.pc != w.callStubReturn && f.blob.kind != continuationBlob && f.blob.kind != upcallBlob:
		return f, unwind.StopNoInfo
	}
	return f, 0
}

// caller steps out of f, and may add to what is known of it.
func (w *walk) caller(f *frame) (caller frame, stop unwind.Stop) {
	switch kind := f.blob.kind; {
	case kind == interpreterBlob:
		caller, stop = w.leaveInterpreted(f)
	case kind == adapterBlob, kind == nmethodBlob && f.blob.frameSize == 0: // a method-handle intrinsic
		caller, stop = w.leaveAdapter(f)
	case kind == nmethodBlob:
		caller, stop = w.leaveCompiled(f)
	case kind == continuationBlob:
		// A virtual thread that has yielded returns here, to fetch its next frames from
		// the heap. The frame pointer would lead to the carrier, and skip them all.
		return caller, unwind.StopOtherStack
	case f.pc == w.callStubReturn, kind == upcallBlob && f.pc >= f.blob.code.start+enterSize && f.sp%stackAlignment == 0:
		caller.position, stop = w.above(f.fp + 2*wordSize)
		if stop == 0 && w.inCodeCache(caller.pc) {
			stop = unwind.StopNoInfo
		}
	default:
		caller, stop = w.leaveStub(f)
	}
	if stop == 0 && caller.sp < f.sp {
		stop = unwind.StopNoProgress
	}
	return caller, stop
}

// above returns the position of the caller whose stack pointer is sp. Every complete
// frame ends with the caller's frame pointer and the return address.
func (w *walk) above(sp uint64) (position, unwind.Stop) {
	pc, stop := w.word(sp - wordSize)
	if stop != 0 {
		return position{}, stop
	}
	fp, stop := w.word(sp - 2*wordSize)
	return position{pc: pc, sp: sp, fp: fp}, stop
}

// javaCaller identifies the caller of a Java method, given the results of above.
func (w *walk) javaCaller(p position, stop unwind.Stop) (frame, unwind.Stop) {
	if stop != 0 {
		return frame{}, stop
	}
	p.calledJava = true
	return w.identify(p)
}

// try tests a candidate for a caller, where the layout of its callee's frame is not
// certain. Stacks are full of old return addresses, but those seldom lead far.
func (w *walk) try(p position) (frame, bool) {
	candidate, stop := w.identify(p)
	f := candidate
	for i := 0; i < lookahead && stop == 0 && f.blob != nil; i++ {
		w.trials--
		if w.trials < 0 {
			return frame{}, false
		}
		f, stop = w.caller(&f)
		if stop == unwind.StopStackCut || stop == unwind.StopOtherStack {
			return candidate, true
		}
		if f.inferred { // a guess confirms nothing
			return frame{}, false
		}
	}
	return candidate, stop == 0
}

// callTarget returns where the call before a return address goes, or zero if it is not
// "call rel32", or HotSpot's "mov r10, imm64; call r10".
func (r *Reader) callTarget(returnAddr uint64) uint64 {
	var buf [13]byte
	if !r.inCodeCache(returnAddr) || len(r.mem.fill(buf[:], returnAddr-uint64(len(buf)))) < len(buf) {
		return 0
	}
	switch {
	case string(buf[:2]) == "\x49\xba" && string(buf[10:]) == "\x41\xff\xd2":
		return binary.LittleEndian.Uint64(buf[2:])
	case buf[8] == 0xe8:
		return returnAddr + uint64(int32(binary.LittleEndian.Uint32(buf[9:])))
	}
	return 0
}
