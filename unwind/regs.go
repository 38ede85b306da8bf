package unwind

import "github.com/symreplay/symreplay/internal/unwinding/cfi"

// Regs holds a thread's integer registers by DWARF number, and knows which of
// them have a value. Set Arch first. A walk needs the pc and the stack pointer;
// give all that you have, since any register may hold the frame's base. Regs is
// a plain value: copy it freely.
type Regs struct {
	Arch Arch

	// On 32-bit ARM alone. thumb counts if hasMode is set, and cpsr if hasCPSR is.
	thumb, hasMode, hasCPSR bool
	cpsr                    uint32

	valid uint64
	r     [cfi.NumRegs]uint64
}

// Set gives register n a value. Numbers of other than integer registers are ignored.
func (r *Regs) Set(n int, value uint64) {
	switch a := r.Arch.abi(); {
	case n == int(a.pc):
		r.SetPC(value)
	case n >= 0 && n < int(a.pc):
		r.set(uint8(n), value&a.addrMask)
	}
}

// Get returns register n, and whether it has a value.
func (r *Regs) Get(n int) (value uint64, ok bool) {
	if n < 0 || n >= len(r.r) {
		return 0, false
	}
	return r.get(uint8(n))
}

// SetPC sets the address of the instruction about to run. On 32-bit ARM an odd
// value says Thumb state, and an even one says nothing.
func (r *Regs) SetPC(pc uint64) {
	if r.Arch == ARM {
		if pc&1 != 0 {
			r.SetThumb(true)
		}
		pc = uint64(uint32(pc &^ 1))
	}
	r.set(r.Arch.abi().pc, pc)
}

// PC returns the address of the instruction about to run, or zero if it was not set.
func (r *Regs) PC() uint64 { return r.r[r.Arch.abi().pc] }

// SetSP sets the stack pointer.
func (r *Regs) SetSP(sp uint64) { r.Set(int(r.Arch.abi().sp), sp) }

// SP returns the stack pointer, or zero if it was not set.
func (r *Regs) SP() uint64 { return r.r[r.Arch.abi().sp] }

// SetCPSR sets 32-bit ARM's status register. Its Thumb bit, flags and IT state
// tell which instructions will run.
func (r *Regs) SetCPSR(cpsr uint32) {
	const thumbBit = 1 << 5
	r.cpsr, r.hasCPSR = cpsr, true
	r.SetThumb(cpsr&thumbBit != 0)
}

// SetThumb says whether a 32-bit ARM thread is in Thumb state, for callers that
// know this much of the status register only. Given neither, as with perf's
// samples, a walk infers the state.
func (r *Regs) SetThumb(thumb bool) { r.thumb, r.hasMode = thumb, true }

func (r *Regs) get(n uint8) (uint64, bool) {
	if int(n) >= len(r.r) || r.valid>>n&1 == 0 {
		return 0, false
	}
	return r.r[n], true
}

func (r *Regs) set(n uint8, value uint64) {
	r.r[n] = value
	r.valid |= 1 << n
}

func (r *Regs) lose(n uint8) { r.valid &^= 1 << n }
