package unwind

import (
	"bytes"

	"github.com/symreplay/symreplay/internal/unwinding/cfi"
)

// pltRule returns the rule in a PLT that has no CFI, as lld's and arm64's have not.
func (w *Walker) pltRule(t *Table, addr uint64) rule {
	plt := t.pltAt(addr)
	code, off := t.bytesAt(plt.Addr), addr-plt.Addr
	if off >= uint64(len(code)) {
		return rule{}
	}
	r := rule{kind: rulePlain, base: w.abi.sp, ra: w.abi.ra}
	if w.regs.Arch == ARM64 {
		r.method, r.offset = MethodLR, pushedInARM64PLT(code, int(off))
		return r
	}
	r.method, r.offset = MethodCode, 8+pushedInAMD64PLT(code, int(off))
	r.block, r.size, r.count, r.saved[0] = -8, 8, 1, savedReg{reg: w.abi.ra}
	return r
}

// pushedInAMD64PLT returns the bytes that lazy binding has pushed by off. A stub
// pushes its index and jumps to the header, which pushes a word from the GOT.
func pushedInAMD64PLT(plt []byte, off int) int32 {
	const stubSize, pushSize = 16, 5
	if off < stubSize && bytes.HasPrefix(plt, []byte{0xff, 0x35}) {
		if off == 0 {
			return 8
		}
		return 16
	}
	jump := bytes.TrimPrefix(plt[off:], []byte{0xf2}) // bnd
	if off%stubSize >= pushSize && plt[off-pushSize] == 0x68 && bytes.HasPrefix(jump, []byte{0xe9}) {
		return 8
	}
	return 0
}

// pushedInARM64PLT is 16 once the header has saved x16 and x30, and else 0.
func pushedInARM64PLT(plt []byte, off int) int32 {
	const headerSize = 32
	if off < headerSize && bytes.Contains(plt[:off], []byte{0xf0, 0x7b, 0xbf, 0xa9}) {
		return 16
	}
	return 0
}

// mendResolver corrects the rule from w.machine if it is for arm64's
// _dl_runtime_resolve in glibc 2.36, whose CFI leaves out the 16 bytes that the
// PLT's header has pushed. That shows as a return address saved above the CFA,
// from the second instruction on.
func (w *Walker) mendResolver(t *Table, addr uint64, r rule) rule {
	const pushed = 16
	shown := &r
	if addr == w.machine.FDE.Start && addr+4 < w.machine.FDE.End {
		second := w.cfiRule(t, addr+4)
		shown = &second
	}
	if at, saved := shown.slot(w.abi.ra, w.abi); saved && at == pushed-8 {
		r.offset, r.block = r.offset+pushed, r.block-pushed
	}
	return r
}

// foldPLTExpression turns the row in w.machine into a plain rule. GNU ld
// describes all stubs with one expression of the stack pointer and the pc's low
// bits, which for one address is an offset.
func (w *Walker) foldPLTExpression(addr uint64, unfolded rule) rule {
	w.stub = stubContext{abi: w.abi, pc: addr}
	row := w.machine.Row
	cfa, err := w.machine.Evaluate(row.CFA, &w.stub)
	if offset := cfa - stubSP; err == nil && offset <= 32 {
		row.CFA = cfi.Rule{Kind: cfi.InRegister, Reg: w.abi.sp, Value: int32(offset)}
		if r, ok := plainRule(&row, w.abi); ok {
			r.method = MethodCFI
			return r
		}
	}
	return unfolded
}

// stubContext is a frame with nothing but a pc and an arbitrary stack pointer.
type stubContext struct {
	abi *abi
	pc  uint64
}

const stubSP = 1 << 30

func (c *stubContext) Register(n uint64) (uint64, bool) {
	if n == uint64(c.abi.sp) {
		return stubSP, true
	}
	return c.pc, n == uint64(c.abi.pc)
}

func (*stubContext) Memory(uint64, int) (uint64, bool) { return 0, false }
func (*stubContext) Bias() uint64                      { return 0 }
