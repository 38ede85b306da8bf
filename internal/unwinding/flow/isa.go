package flow

// ISA is an instruction set.
type ISA struct {
	sp, fp, lr uint8
	preserved  uint32 // the registers that a call leaves alone
	// execute applies the instruction at the start of code to s, all but s.pc.
	execute func(s *state, code []byte) step
	// callBefore decodes the call that ends at the end of code, which is at next.
	callBefore func(code []byte, next uint64) (Call, bool)
	maxCall    uint64
}

// noRegister is lr where the return address is pushed.
const noRegister = 0xff

// control says where execution goes after an instruction.
type control uint8

const (
	stuck    control = iota // a trap, or nothing that we can decode
	next                    // to the next instruction
	padding                 // likewise, but this is what fills the gaps between functions
	call                    // into a callee, then to the next instruction
	branch                  // to the target or to the next instruction
	jump                    // to the target
	computed                // through a register or a table: a switch, or a tail call
	stubJump                // through a GOT slot or a linker's scratch register: a tail call
	ret
	doubtful // to the next instruction, once better paths are done
)

// step is a decoded instruction.
type step struct {
	control control
	size    int
	target  uint64 // of a direct call, branch or jump
	link    uint8  // the register that an arm64 return goes through
}

// Text is where instructions come from.
type Text interface {
	// At returns the bytes from addr on, or nil.
	At(addr uint64) []byte
}

// Call is a call instruction.
type Call struct {
	Direct bool
	Target uint64
}

// CallBefore returns the call that ends at addr, if the bytes there can be one.
func (isa *ISA) CallBefore(text Text, addr uint64) (Call, bool) {
	for n := min(isa.maxCall, addr); n > 0; n-- {
		if code := text.At(addr - n); uint64(len(code)) >= n {
			return isa.callBefore(code[:n], addr)
		}
	}
	return Call{}, false
}
