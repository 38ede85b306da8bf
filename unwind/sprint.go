package unwind

import "encoding/binary"

// sprint takes as many steps as it can of the one kind that nearly all steps on
// x86-64 and arm64 are: a cached plain rule, in the current code, whose return
// address is in the copy. It is step64 and the checks of walk with everything
// else left out, and about three times as fast. It leaves the first step that
// is in any way unusual undone.
func (w *Walker) sprint(frames []Frame, limit int) []Frame {
	t, regs, abi := w.code.Table, &w.regs, w.abi
	if t == nil || abi.word != 8 || w.looseSP || w.stack.BigEndian {
		return frames
	}
	slots, stack := w.rules.slots, w.stack.Data
	for slot := w.rules.index(t, w.ruleKey()); slot >= 0 && len(frames) < limit; {
		r := &slots[slot].value
		if !r.savesReturn || regs.valid>>(r.base&63)&1 == 0 {
			break
		}
		cfa := regs.r[r.base] + uint64(r.offset)
		at := cfa + uint64(r.block) - w.stack.Addr
		if at > uint64(len(stack)) || uint64(r.size) > uint64(len(stack))-at || cfa <= regs.r[abi.sp] {
			break
		}
		block, saved := stack[at:], r.saved[:r.count-1]
		ra := binary.LittleEndian.Uint64(block[int(r.saved[r.count-1].word)*8:])
		if r.signed {
			ra = w.stripSignature(ra)
		}
		if ra == 0 {
			break
		}
		for _, s := range saved {
			regs.r[s.reg] = binary.LittleEndian.Uint64(block[int(s.word)*8:])
		}
		regs.valid = (regs.valid|uint64(r.mask))&^(1<<(abi.ra&63)) | 1<<(abi.pc&63)
		regs.r[abi.pc], regs.r[abi.sp], w.interrupted = ra, cfa, false
		frames = append(frames, Frame{Addr: ra, Return: true, Method: r.method})
		if !w.code.holds(ra - 1) {
			break
		}
		// With the hint, the processor can start on the next step while the return
		// address is still being loaded. A hash of it would have to wait.
		key := (ra - w.code.Bias) << 1
		if slot = int(r.caller); !slots[slot].holds(t, key) {
			slot = w.rules.index(t, key)
			r.caller = uint16(max(slot, 0))
		}
	}
	return frames
}
