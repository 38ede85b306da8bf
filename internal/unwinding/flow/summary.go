package flow

import (
	"cmp"
	"slices"

	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// maxSummarized is the size of the largest function that is summarized, in bytes.
const maxSummarized = 1 << 20

// block is a run of instructions of which only the last jumps, calls or writes the
// frame pointer. So all of them start with the frame pointer in one state, and a jump
// into the middle of a block counts as one to its start.
type block struct {
	end     uint32 // the offset after the last instruction
	control Control
	// writes is the state in which the last instruction leaves the frame pointer, or zero.
	writes cpu.FPState
	// loads says that it loads the register from the stack, and pops nothing.
	loads bool
	state cpu.FPState
	// settled says that a surer path has given the state, so that guesses leave it alone.
	settled bool
	via     cpu.Via
	to      int32
}

// summarizer holds the buffers of Reader.Summarize.
type summarizer struct {
	blocks []block
	// changed lists the blocks whose successors must be updated, and returned those
	// whose call may come back to the next block.
	changed, returned []int
	hints             cpu.SummaryHints
	states            []cpu.StateRun
	exits             []cpu.Exit
}

// Summarize implements cpu.Summarizer. It decodes the function once, in the order of its
// addresses, and then carries the frame pointer's state along the branches.
func (r *Reader) Summarize(im *cpu.Image, start, end uint64, hints cpu.SummaryHints) *cpu.Summary {
	code := im.At(start)
	if end <= start || end-start > maxSummarized || uint64(len(code)) < end-start {
		return nil
	}
	r.begin(im)
	defer r.release()
	o := &r.summarizer
	o.hints = hints
	r.splitBlocks(code[:end-start], start)
	first := cpu.FPCallers
	if !hints.NoTable {
		first = r.stateOnEntry(start)
	}
	o.propagate(0, first)
	// V8's baseline prologue returns with its record linked: it has built its caller's frame.
	buildsForCaller := first == cpu.FPCallers && slices.ContainsFunc(o.blocks, func(b block) bool { return b.control == Return && b.state == cpu.FPLinked })
	o.guessTheRest()
	if buildsForCaller {
		for i := range o.blocks {
			o.blocks[i].state &^= cpu.FPLinked
		}
	}
	return o.result(start, end)
}

// stateOnEntry asks the table, since the cold part of a function starts in the frame of the rest.
func (r *Reader) stateOnEntry(start uint64) cpu.FPState {
	r.findRow(start, &r.otherRow)
	rule := &r.otherRow.rule
	switch saved := rule.Get(r.isa.FP); {
	case r.otherRow.verdict == cpu.Complex:
		return cpu.FPLinked | cpu.FPClobbered
	case r.otherRow.verdict != cpu.Sure || saved == step.In(r.isa.FP):
		return cpu.FPCallers
	case r.isa.HasRecord(rule), r.isa.Link != step.None && rule.Return == step.At(saved.Reg, saved.Off+int32(r.isa.Word)):
		return cpu.FPLinked // With a link register, tables describe a record from the stack pointer.
	}
	return cpu.FPCallers | cpu.FPClobbered
}

func (r *Reader) splitBlocks(code []byte, start uint64) {
	o, s, fp := &r.summarizer, &r.scratch, r.isa.FP
	o.blocks = slices.Grow(o.blocks[:0], len(code)/8)
	s.reset(&r.isa.ABI, start)
	for offset := 0; offset < len(code); {
		if r.isa.Skip != nil {
			offset += r.isa.Skip(code[offset:])
		}
		before, sp := s.Regs[fp], s.sp()
		s.PC = start + uint64(offset)
		in := r.isa.Execute(s, code[offset:])
		offset += max(int(in.Size), 1)
		if in.Control <= Padding && s.Regs[fp] == before && offset < len(code) {
			continue
		}
		o.blocks = append(o.blocks, block{})
		b := &o.blocks[len(o.blocks)-1]
		b.end, b.control = uint32(offset), in.Control
		if s.Regs[fp] != before {
			b.writes = s.stateOfFP()
			b.loads = b.writes == cpu.FPCallers && s.sp() == sp && s.Regs[fp] != step.At(fp, 0)
		}
		b.via, b.to = destination(in, start)
		if in.Control > Padding && in.Control != Branch {
			s.reset(&r.isa.ABI, 0)
		}
	}
}

func destination(in Inst, start uint64) (cpu.Via, int32) {
	via, addr := cpu.ViaAddress, in.Target
	if in.Slot != 0 {
		via, addr = cpu.ViaSlot, in.Slot
	}
	offset := int64(addr - start)
	// Only JIT code starts at zero, and only a call can be indirect without a Control that says so.
	direct := addr != 0 || in.Control == Jump || in.Control == Branch
	if !direct || offset != int64(int32(offset)) {
		return cpu.ViaRegister, 0
	}
	return via, int32(offset)
}

// stateOfFP says what the value is that has just been written to the frame pointer.
func (s *State) stateOfFP() cpu.FPState {
	abi := s.abi
	switch v := s.Regs[abi.FP]; {
	case v == step.In(abi.FP), v == step.At(abi.FP, 0), v.Kind == step.Saved && v.Reg == abi.SP:
		return cpu.FPCallers
	case v.Kind != step.Sum || s.Load(v) != step.In(abi.FP):
		return cpu.FPClobbered
	default:
		// Code without frame pointers may point the register at its last push, as at any local.
		above := s.Load(v.Add(int64(abi.Word)))
		if above == step.In(above.Reg) && abi.Preserved>>above.Reg&1 != 0 {
			return cpu.FPClobbered
		}
		return cpu.FPLinked
	}
}

// blockAt returns the index of the block that a block jumps to, or -1 if that is outside.
func (o *summarizer) blockAt(b *block) int {
	if b.via != cpu.ViaAddress || b.to < 0 || uint32(b.to) >= o.blocks[len(o.blocks)-1].end {
		return -1
	}
	first := 0
	for n := len(o.blocks); n > 1; n -= n / 2 {
		middle := first + n/2
		if o.blocks[middle-1].end <= uint32(b.to) {
			first = middle
		}
	}
	return first
}

// propagate carries a state from one block to all that it leads to. What follows a call
// comes last, since a call that never returns may lie before code with another frame.
func (o *summarizer) propagate(from int, state cpu.FPState) {
	o.join(from, state)
	for next := 0; len(o.changed) > 0 || next < len(o.returned); {
		if len(o.changed) == 0 {
			o.returnFromCall(o.returned[next])
			next++
			continue
		}
		i := o.changed[len(o.changed)-1]
		o.changed = o.changed[:len(o.changed)-1]
		b := &o.blocks[i]
		switch b.control {
		case Next, Padding:
			if b.writes == 0 || b.loads && o.restoresAgain(i+1) {
				o.join(i+1, b.state)
			} else {
				o.join(i+1, b.writes)
			}
		case Branch:
			o.join(o.blockAt(b), b.state)
			o.join(i+1, b.state)
		case Jump:
			o.join(o.blockAt(b), b.state)
		case Call:
			o.returned = append(o.returned, i)
		}
	}
	o.returned = o.returned[:0]
}

func (o *summarizer) returnFromCall(call int) {
	state := o.blocks[call].state
	if o.hints.LinkedAfterCalls {
		state = cpu.FPLinked
	}
	next := call + 1
	switch {
	case next == len(o.blocks):
	case o.blocks[next].state != 0 && (o.blocks[next].state|state)&cpu.FPLinked != 0:
	case state == cpu.FPLinked && o.stateNeeded(next) == cpu.FPCallers:
	default:
		o.join(next, state)
	}
}

// restoresAgain reports whether the code goes on to pop the frame pointer. A load of it
// before then is no epilogue's: Go's write barrier saves and reloads every register.
func (o *summarizer) restoresAgain(i int) bool {
	b := o.nextEvent(i)
	return b != nil && b.writes == cpu.FPCallers
}

// stateNeeded returns the state that a block must start with, going by what comes soon
// after it and before any call, or zero. A function returns, and links its frame, with
// its caller's frame pointer.
func (o *summarizer) stateNeeded(i int) cpu.FPState {
	switch b := o.nextEvent(i); {
	case b == nil:
	case b.settled:
		return b.state
	case b.control == Return, b.writes == cpu.FPLinked:
		return cpu.FPCallers
	}
	return 0
}

// nextEvent follows one path for a few blocks, and returns the first that is settled, or that
// does more than branch. It returns nil if the path leaves the function.
func (o *summarizer) nextEvent(i int) *block {
	const farthest = 16
	for n := 0; n < farthest && i >= 0 && i < len(o.blocks); n++ {
		switch b := &o.blocks[i]; {
		case b.settled || b.writes != 0:
			return b
		case b.control == Jump:
			i = o.blockAt(b)
		case b.control <= Padding || b.control == Branch:
			i++
		default:
			return b
		}
	}
	return nil
}

func (o *summarizer) join(i int, state cpu.FPState) {
	if i < 0 || i == len(o.blocks) {
		return
	}
	if b := &o.blocks[i]; !b.settled && b.state|state != b.state {
		b.state |= state
		o.changed = append(o.changed, i)
	}
}

// guessTheRest gives a state to the code that no branch leads to. A jump table or an
// exception does, so it has the frame of the function's switches, or else of its calls.
// That is only for code whose own instructions do not tell.
func (o *summarizer) guessTheRest() {
	var atSwitch, atCall cpu.FPState
	for i := range o.blocks {
		b := &o.blocks[i]
		b.settled = b.state != 0
		switch b.control {
		case IndirectJump:
			atSwitch |= b.state
		case Call:
			atCall |= b.state
		}
	}
	state := cmp.Or(atSwitch|atCall, o.blocks[0].state)
	if cmp.Or(atSwitch, atCall)&cpu.FPLinked != 0 { // The others are tail calls, or precede the prologue.
		state = cpu.FPLinked
	}
	for i := range o.blocks {
		if o.blocks[i].state == 0 {
			o.propagate(i, cmp.Or(o.stateNeeded(i), state))
		}
	}
}

func (o *summarizer) result(start, end uint64) *cpu.Summary {
	out := &cpu.Summary{Start: start, End: end}
	o.states, o.exits = o.states[:0], o.exits[:0]
	for i := range o.blocks {
		b := &o.blocks[i]
		if n := len(o.states); n > 0 && o.states[n-1].State == b.state {
			o.states[n-1].End = b.end
		} else {
			o.states = append(o.states, cpu.StateRun{End: b.end, State: b.state})
		}
		exit := cpu.Exit{End: b.end, To: b.to, Via: b.via, IsCall: b.control == Call, State: b.state}
		switch jumps := b.control == Jump || b.control == Branch; {
		case b.control == Return:
			out.Returns = true
		case b.control == Call, b.control == StubJump, jumps && (b.to < 0 || uint64(b.to) >= end-start || b.via != cpu.ViaAddress),
			b.control == IndirectJump && b.state&cpu.FPCallers != 0: // With a frame, it is a switch.
			o.exits = append(o.exits, exit)
		case b.control == Next && i == len(o.blocks)-1 && b.settled: // It runs on into the next function.
			exit.To, exit.Via = int32(b.end), cpu.ViaAddress
			o.exits = append(o.exits, exit)
		}
	}
	out.States, out.Exits = slices.Clone(o.states), slices.Clone(o.exits)
	return out
}

// AddressesTaken implements cpu.Summarizer.
func (r *Reader) AddressesTaken(im *cpu.Image, start, end uint64) (addrs []uint64, complete bool) {
	const longest = 4 << 10
	code, s := im.At(start), &r.scratch
	if end-start > longest || uint64(len(code)) < end-start {
		return nil, false
	}
	complete = true
	for s.reset(&r.isa.ABI, start); s.PC < end; {
		in := r.isa.Execute(s, code[s.PC-start:])
		if in.Size == 0 {
			return addrs, false
		}
		complete = complete && in.Control != Call && (in.Control != Jump || in.Target-start < end-start)
		s.PC += uint64(in.Size)
		for _, v := range s.Regs {
			if v.Kind == Constant && v.Off > 0 && !slices.Contains(addrs, uint64(v.Off)) {
				addrs = append(addrs, uint64(v.Off))
			}
		}
	}
	return addrs, complete
}
