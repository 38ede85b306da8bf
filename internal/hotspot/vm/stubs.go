package vm

import (
	"strings"

	"github.com/symreplay/symreplay/internal/cpu/amd64"
	"github.com/symreplay/symreplay/unwind"
)

// maxStubFrame is how far up the stack a stub's return address is searched for. The
// largest frames save the AVX-512 registers.
const maxStubFrame = 4096

// leaveAdapter steps out of code between a call and its Java target. Such code keeps
// the frame pointer, but may move the arguments: the return address is then in rax for
// a while, and the caller's stack pointer in r13 (sharedRuntime_x86_64.cpp).
func (w *walk) leaveAdapter(f *frame) (frame, unwind.Stop) {
	onTop, stop := w.word(f.sp)
	if stop != 0 {
		return frame{}, stop
	}
	rax, r13 := f.register(amd64.RAX), f.register(amd64.R13)
	saved, _ := w.word(r13)              // while c2i has the JVM patch its caller
	second, _ := w.word(f.sp + wordSize) // while its entry barrier has pushed a register
	var found frame
	for _, c := range [...]struct{ pc, sp uint64 }{
		{onTop, f.sp + wordSize}, {onTop, r13}, {rax, r13}, {rax, f.sp}, {saved, r13 + wordSize}, {second, f.sp + 2*wordSize},
	} {
		if c.sp-f.sp > maxStubFrame || !w.inCodeCache(c.pc) {
			continue
		}
		caller, ok := w.try(position{pc: c.pc, sp: c.sp, fp: f.fp, calledJava: true})
		switch {
		case !ok:
		case found.blob == nil:
			found = caller
		case found.blob.kind == nmethodBlob && caller.pc == found.pc && caller.sp != found.sp:
			// One of the two stack pointers leads on through an old return address.
			return frame{}, unwind.StopNoInfo
		}
	}
	if found.blob == nil {
		return frame{}, unwind.StopNoInfo
	}
	return found, 0
}

// leaveStub steps out of any other stub. Some have a frame of a fixed size, some link
// a frame pointer, and some only push; so the best evidence is a call that goes to the stub.
func (w *walk) leaveStub(f *frame) (frame, unwind.Stop) {
	b := f.blob
	onTop, stop := w.word(f.sp)
	if stop != 0 {
		return frame{}, stop
	}
	frameless := position{pc: onTop, sp: f.sp + wordSize, fp: f.fp, regs: f.regs}
	if strings.Contains(b.name, "unwind_exception") {
		return w.leaveUnwindException(f, frameless)
	}
	fixed, fixedStop := w.above(f.sp + b.frameSize)
	hasFixed := b.frameSize > 0 && fixedStop == 0
	if hasFixed && !f.interrupted {
		if caller, ok := w.tryRecordedCall(fixed); ok {
			return caller, 0
		}
	}
	if f.interrupted && f.sp%stackAlignment != 0 && w.followsNativeCall(onTop) {
		return frame{position: frameless}, 0
	}
	// Whoever has linked the frame pointer, the stub's return address is not above that record.
	linked, linkedStop := w.above(f.fp + 2*wordSize)
	hasLinked := f.fp-f.sp < maxStubFrame && linkedStop == 0 && w.mayBeReturnAddress(linked.pc)
	end := f.sp + maxStubFrame
	if hasLinked {
		if caller, ok := w.tryCallOf(f, linked); ok {
			return caller, 0
		}
		end = f.fp
	}
	if caller, ok := w.searchForCall(f, end); ok {
		return caller, 0
	}

	// The call went through a register, or has been patched since, as a resolved call is.
	if f.interrupted {
		if caller, ok := w.tryRecordedCall(frameless); ok {
			return caller, 0
		}
	}
	if hasFixed && f.interrupted {
		if caller, ok := w.tryRecordedCall(fixed); ok {
			return caller, 0
		}
	}
	if hasLinked {
		// If a return address lies below the record, that may be the record of the stub's caller.
		for slot := f.sp; slot < f.fp && !linked.inferred; slot += wordSize {
			pc, _ := w.word(slot)
			linked.inferred = w.mayBeReturnAddress(pc)
		}
		if !w.inCodeCache(linked.pc) {
			return frame{position: linked}, 0
		}
		if caller, ok := w.tryRecordedCall(linked); ok {
			return caller, 0
		}
	}
	if b.frameSize > 0 && fixedStop == unwind.StopStackCut {
		return frame{}, fixedStop
	}
	return frame{}, unwind.StopNoInfo
}

// leaveUnwindException is for the stub to which C1's code jumps, once it has removed its
// frame. The stub adds one word to align the stack for its call.
func (w *walk) leaveUnwindException(f *frame, p position) (frame, unwind.Stop) {
	var stop unwind.Stop
	if f.sp%stackAlignment == 0 {
		p.pc, stop = w.word(p.sp)
		p.sp += wordSize
	}
	p.regs = nil
	p.calledJava = true
	if caller, ok := w.try(p); ok {
		return caller, 0
	}
	return frame{}, max(stop, unwind.StopNoInfo)
}

// searchForCall takes the nearest return address, below end, of a call to the stub.
func (w *walk) searchForCall(f *frame, end uint64) (frame, bool) {
	for slot := f.sp; slot < end; slot += wordSize {
		pc, stop := w.word(slot)
		if stop != 0 {
			break
		}
		p := position{pc: pc, sp: slot + wordSize, fp: f.fp}
		if slot == f.sp {
			p.regs = f.regs
		} else if p.sp == f.sp+f.blob.frameSize {
			p.fp, _ = w.word(slot - wordSize)
		}
		if caller, ok := w.tryCallOf(f, p); ok {
			return caller, true
		}
	}
	return frame{}, false
}

// tryRecordedCall is try for a return address that, in a compiled method, must have a PcDesc.
func (w *walk) tryRecordedCall(p position) (frame, bool) {
	caller, ok := w.try(p)
	return caller, ok && (caller.blob.kind != nmethodBlob || caller.exact || len(caller.blob.pcDescs) == 0)
}

// tryCallOf is try for a return address whose call must go to f's stub.
func (w *walk) tryCallOf(f *frame, p position) (frame, bool) {
	target := w.callTarget(p.pc)
	if !f.blob.code.holds(target) {
		return frame{}, false
	}
	caller, ok := w.try(p)
	if ok && strings.HasPrefix(f.blob.name, "StubRoutines") {
		f.stub = w.routineAt(target)
	}
	return caller, ok
}

func (w *walk) mayBeReturnAddress(addr uint64) bool {
	return w.inCodeCache(addr) || w.followsNativeCall(addr)
}

// followsNativeCall reports whether addr is outside the code cache, and the bytes before it can be a call.
func (w *walk) followsNativeCall(addr uint64) bool {
	const callRel32, maxLibrarySize = 0xe8, 64 << 20
	var buf [7]byte
	if w.inCodeCache(addr) || len(w.mem.fill(buf[:], addr-uint64(len(buf)))) < len(buf) {
		return false
	}
	// A direct call reaches a stub by way of a function of libjvm.so that ends in a jump.
	if buf[2] == callRel32 && addr-w.process.Library < maxLibrarySize {
		return true
	}
	// Opcode FF /2 has these lengths, by the mode and the r/m field of its ModRM byte.
	for i := range len(buf) - 1 {
		modRM := buf[i+1]
		length := [...]int{2, 3, 6, 2}[modRM>>6]
		if modRM>>6 != 3 && modRM&7 == 4 {
			length++
		} else if modRM>>6 == 0 && modRM&7 == 5 {
			length += 4
		}
		if buf[i] == 0xff && modRM>>3&7 == 2 && i+length == len(buf) {
			return true
		}
	}
	return false
}
