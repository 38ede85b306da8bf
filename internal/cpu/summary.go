package cpu

import (
	"cmp"
	"slices"
	"unsafe"
)

// FPState is the set of things that the frame pointer may hold at an instruction,
// over all the paths that lead there. The empty set means that nothing is known.
type FPState uint8

// What the frame pointer may hold.
const (
	FPCallers   FPState = 1 << iota // what it held when the function was called
	FPLinked                        // the address of the function's own frame record
	FPClobbered                     // anything: the function uses the register for its own ends
)

// Summary is what one function does with the frame pointer, and where it goes.
// Offsets count from Start. It never changes.
type Summary struct {
	Start, End uint64
	// States is in order. Each entry holds from the end of the one before.
	States []StateRun
	// Exits lists the calls, and the jumps that may leave the function, in order.
	Exits []Exit
	// Returns says that the function has a return instruction.
	Returns bool
}

// StateRun is the state of the frame pointer up to an offset.
type StateRun struct {
	End   uint32
	State FPState
}

// Exit is a call, or a jump out of a function.
type Exit struct {
	// End is the offset after the instruction: for a call, that of its return address.
	End uint32
	// To is the offset of the target or of the slot, as Via says.
	To     int32
	Via    Via
	IsCall bool
	State  FPState
	// ToFramedGo says that it goes straight to a Go function with a frame. The Summarizer leaves it false.
	ToFramedGo bool
}

// Via says how an Exit finds its target.
type Via uint8

// The ways to a target.
const (
	ViaRegister Via = iota // it is computed, and To means nothing
	ViaAddress             // it is in the instruction
	ViaSlot                // it is loaded from a fixed address, which may be in the GOT
)

// StateAt returns the state of the frame pointer before the instruction that holds addr.
func (o *Summary) StateAt(addr uint64) FPState {
	i, _ := slices.BinarySearchFunc(o.States, addr-o.Start+1, func(run StateRun, end uint64) int { return cmp.Compare(uint64(run.End), end) })
	if i == len(o.States) {
		return 0
	}
	return o.States[i].State
}

// CallBefore returns the call that ends at a return address.
func (o *Summary) CallBefore(ra uint64) (Exit, bool) {
	i, found := slices.BinarySearchFunc(o.Exits, ra-o.Start, func(e Exit, end uint64) int { return cmp.Compare(uint64(e.End), end) })
	if !found || !o.Exits[i].IsCall {
		return Exit{}, false
	}
	return o.Exits[i], true
}

// Target returns the address that an Exit's To stands for.
func (o *Summary) Target(e Exit) uint64 { return o.Start + uint64(e.To) }

// Size returns the bytes of heap that the Summary takes.
func (o *Summary) Size() int64 {
	return int64(unsafe.Sizeof(*o)) + int64(cap(o.States))*int64(unsafe.Sizeof(StateRun{})) + int64(cap(o.Exits))*int64(unsafe.Sizeof(Exit{}))
}

// A Summarizer is a Reader that can summarize whole functions. 32-bit ARM's is none,
// since that CPU has no one frame pointer.
type Summarizer interface {
	// Summarize reads the function from start to end, or returns nil if its code is
	// not at hand or too long.
	Summarize(im *Image, start, end uint64, hints SummaryHints) *Summary
	// AddressesTaken returns the constants that a short function computes. Unless it
	// goes on to another, the list is complete: it has all that the function can return.
	AddressesTaken(im *Image, start, end uint64) (addrs []uint64, complete bool)
}

// SummaryHints is what is known of a function besides its instructions.
type SummaryHints struct {
	// NoTable says not to ask the CFI whether the code starts within a frame.
	NoTable bool
	// LinkedAfterCalls says that the frame is linked once any call has returned.
	// V8's baseline code, for one, has a callee build its frame.
	LinkedAfterCalls bool
}
