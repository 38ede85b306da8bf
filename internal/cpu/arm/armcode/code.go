package armcode

import (
	"encoding/binary"
	"math/bits"
)

// Code is a run of machine code, borrowed and never changed. Instructions are
// little-endian, as they are in big-endian programs too since ARMv6 (BE8).
type Code struct {
	Addr      uint32 // of Bytes[0]
	Bytes     []byte
	BigEndian bool // the byte order of literals and switch tables
}

// Contains reports whether the byte at addr is part of the code.
func (c *Code) Contains(addr uint32) bool { return c.bytes(addr, 1) != nil }

func (c *Code) bytes(addr, n uint32) []byte {
	off := uint64(addr - c.Addr)
	if off+uint64(n) > uint64(len(c.Bytes)) {
		return nil
	}
	return c.Bytes[off : off+uint64(n)]
}

func (c *Code) half(addr uint32) (uint32, bool) {
	b := c.bytes(addr, 2)
	if b == nil {
		return 0, false
	}
	return uint32(binary.LittleEndian.Uint16(b)), true
}

// word returns the ARM instruction at addr, or 0 outside the code.
func (c *Code) word(addr uint32) uint32 {
	if b := c.bytes(addr, 4); b != nil {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// data reads a number of 1, 2 or 4 bytes that lies among the instructions.
func (c *Code) data(addr, size uint32) (v uint32, ok bool) {
	b := c.bytes(addr, size)
	for i, x := range b {
		v |= uint32(x) << (8 * i)
	}
	if c.BigEndian {
		v = bits.ReverseBytes32(v) >> (32 - 8*size)
	}
	return v, b != nil
}

// decode returns the instruction at addr, whose bit 0 selects Thumb.
func (c *Code) decode(addr uint32, it itState) inst {
	if addr&1 == 0 {
		b := c.bytes(addr, 4)
		if b == nil || addr&2 != 0 {
			return inst{}
		}
		return decodeARM(binary.LittleEndian.Uint32(b), addr)
	}
	addr--
	var in inst
	if h, ok := c.half(addr); ok && !isWide(h) {
		in = decodeThumb16(h, addr, it.active())
	} else if second, ok := c.half(addr + 2); ok && isWide(h) {
		in = decodeThumb32(h<<16|second, addr)
	}
	if it.active() {
		in.cond = uint8(it >> 4)
	}
	return in
}

// previous returns the address of the instruction that ends at addr, both with
// the Thumb bit. Thumb cannot be read backwards in general, but a half that is
// no first half ends an instruction, so parity decides from there on.
func (c *Code) previous(addr uint32) uint32 {
	if addr&1 == 0 {
		return addr - 4
	}
	const longestRun = 256
	run := uint32(0)
	for ; run < longestRun; run++ {
		if h, _ := c.half(addr - 5 - 2*run); !isWide(h) {
			break
		}
	}
	return addr - 2 - 2*(run&1)
}

// itAt returns the IT state at the Thumb instruction addr, by looking back.
func (c *Code) itAt(addr uint32) itState {
	for passed := 0; passed < 4 && addr&1 != 0; passed++ {
		addr = c.previous(addr)
		if in := c.decode(addr, 0); in.op == opIT {
			it := itState(in.imm)
			for range passed {
				it = it.next()
			}
			return it
		}
	}
	return 0
}

// CallBefore reports whether a call ends at the return address ret, whose bit 0
// selects Thumb. target is the address called, with its Thumb bit, or 0 for a
// call through a register. It takes constant time.
func (c *Code) CallBefore(ret uint32) (target uint32, ok bool) {
	if in := c.decode(ret-4, 0); in.op == opCall && in.length == 4 {
		return uint32(in.imm), true
	}
	if ret&1 != 0 {
		in := c.decode(ret-2, 0)
		// The second half of "push.w {r4-r10, lr}" reads as a call too.
		return 0, in.op == opCall && in.length == 2 && c.previous(ret) == ret-2
	}
	// Before ARMv5, and for the kernel's helpers: "mov lr, pc" and a jump.
	link, jump := c.decode(ret-8, 0), c.decode(ret-4, 0)
	return 0, link.op == opShift && link.rd == lr && link.rn == pc && jump.writes()&bit(pc) != 0
}
