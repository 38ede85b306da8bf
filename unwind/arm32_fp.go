package unwind

import "github.com/symreplay/symreplay/internal/cpu/arm/armframe"

// armRecord is one way to lay out a frame record, as offsets from the frame
// pointer. ARM never settled on one.
type armRecord struct {
	reg          uint8
	fp, ret, top int32
}

// The layouts, in the order that tells them apart: APCS has a code address where
// GCC has the return address, and the last two have a stack address there.
//
// GCC's Thumb code points r7 below the locals, so it has a record only if there
// are none. Its other frames can be left by their instructions alone.
var (
	apcsRecord = armRecord{armFP, -12, -4, 4} // -mapcs-frame; sp itself is at -8
	armRecords = [...]armRecord{
		apcsRecord,
		{armFP, -4, 0, 4},           // GCC's ARM code
		{armFP, 0, 4, 8},            // the AAPCS: clang's ARM code, V8
		{armframe.ThumbFP, 0, 4, 8}, // clang's Thumb code
	}
)

// stepARMByFP leaves a frame of which nothing is known but the registers.
func (w *Walker) stepARMByFP() (Method, Stop) {
	method := MethodFP
	caller, stop := w.armByRecord()
	if w.interrupted {
		// A frame that is not linked in yet, or no longer, would be skipped.
		if linked, ok := w.armByLink(&caller, stop == 0); ok {
			caller, method, stop = linked, MethodLR, 0
		}
	}
	if stop != 0 {
		return 0, stop
	}
	w.regs, w.interrupted, w.looseSP = caller, false, true
	return method, 0
}

// armCaller returns the current registers as they would be after a return.
func (w *Walker) armCaller(ra, sp uint64) Regs {
	caller := Regs{Arch: ARM, valid: w.regs.valid & armKept, r: w.regs.r}
	caller.SetThumb(ra&1 != 0)
	caller.SetPC(ra)
	caller.SetSP(sp)
	return caller
}

// armByRecord returns the caller that the innermost frame record names.
func (w *Walker) armByRecord() (caller Regs, stop Stop) {
	stop = StopNoInfo
	lowest := ^uint64(0)
	for _, layout := range armRecords {
		fp, ok := w.regs.get(layout.reg)
		isARM := w.regs.hasMode && !w.regs.thumb
		if !ok || fp&3 != 0 || fp < w.regs.SP() || fp >= lowest || layout.reg != armFP && isARM {
			continue
		}
		const largestFrame = 1 << 20
		if _, ok := w.read(fp); !ok && stop != 0 && fp-w.regs.SP() < largestFrame {
			stop = StopStackCut
		}
		if found, ok := w.armReadRecord(layout, fp); ok {
			caller, stop, lowest = found, 0, fp
		}
	}
	return caller, stop
}

func (w *Walker) armReadRecord(layout armRecord, fp uint64) (Regs, bool) {
	at := func(off int32) uint64 { return uint64(uint32(fp) + uint32(off)) }
	older, hasOlder := w.read(at(layout.fp))
	ra, hasRA := w.read(at(layout.ret))
	if !hasOlder || !hasRA || at(layout.fp) < w.regs.SP() {
		return Regs{}, false
	}
	sp := at(layout.top)
	if layout == apcsRecord {
		const argumentRegs = 16
		saved, _ := w.read(at(-8))
		if saved-sp > argumentRegs {
			return Regs{}, false
		}
		sp = saved
	}
	site, ok := w.armCallSite(ra)
	if !ok || !w.armLeadsTo(&site, w.regs.PC()) {
		return Regs{}, false
	}
	caller := w.armCaller(ra, sp)
	caller.set(layout.reg, older)
	return caller, true
}

// armByLink returns the caller that lr names, if there is reason to think that
// lr is the return address and that the frame pointer is not this frame's.
func (w *Walker) armByLink(byRecord *Regs, hasRecord bool) (Regs, bool) {
	lr, ok := w.regs.get(armLR)
	if !ok {
		return Regs{}, false
	}
	site, ok := w.armCallSite(lr)
	if !ok || !w.armLeadsTo(&site, w.regs.PC()) {
		return Regs{}, false
	}
	sp := w.regs.SP()
	if w.code.JIT && w.regs.PC() == w.code.Bias {
		return w.armCaller(lr, sp), true
	}
	if hasRecord && byRecord.PC() == lr&^1 && w.armGoesOn(byRecord) {
		return Regs{}, false
	}
	// lr may be left over from a call that this code made. It then points into
	// this code, or into the callee's. Without a table, a leftover in other JIT
	// code cannot be told from a caller.
	if site.code.Table == nil {
		return Regs{}, false
	}
	// A push of lr may have happened, with at most eight other registers and ip.
	const longestPush = 10
	for words := uint64(0); words <= longestPush; words++ {
		if word, _ := w.read(sp + 4*words - 4); words > 0 && word != lr {
			continue
		}
		if caller := w.armCaller(lr, sp+4*words); w.armGoesOn(&caller) {
			return caller, true
		}
	}
	return Regs{}, false
}
