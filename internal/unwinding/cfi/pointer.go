package cfi

import "github.com/symreplay/symreplay/internal/read/cursor"

// Pointer encodings (DW_EH_PE_*): a format in the low nibble, a base in the high one.
const (
	peAbsPtr  = 0x00
	peULEB128 = 0x01
	peUData2  = 0x02
	peUData4  = 0x03
	peUData8  = 0x04
	peSigned  = 0x08
	peSLEB128 = 0x09
	peSData2  = 0x0a
	peSData4  = 0x0b
	peSData8  = 0x0c
	peFormat  = 0x0f

	pePCRel   = 0x10
	peTextRel = 0x20
	peDataRel = 0x30
	peFuncRel = 0x40
	peAligned = 0x50
	peBase    = 0x70

	peIndirect = 0x80
	peOmit     = 0xff
)

// bases holds what encoded pointers are relative to. As in libgcc, the text
// base is zero on all our targets, and so is the data base outside
// .eh_frame_hdr.
type bases struct {
	section  uint64 // the address of the cursor's offset 0
	data     uint64
	function uint64
	addrSize int
	// load reads the target of an indirect pointer. It may be nil.
	load func(addr uint64) (uint64, bool)
}

// pointer reads an encoded address.
func (b *bases) pointer(c *cursor.Cursor, enc byte) uint64 {
	var base uint64
	switch here := b.section + uint64(c.Off()); enc & peBase {
	case peAbsPtr, peTextRel:
	case pePCRel:
		base = here
	case peDataRel:
		base = b.data
	case peFuncRel:
		base = b.function
	case peAligned:
		c.Skip(-here & uint64(b.addrSize-1))
	default:
		c.Fail("unknown pointer encoding %#x", enc)
	}
	addr := base + b.number(c, enc)
	if b.addrSize == 4 {
		addr = uint64(uint32(addr))
	}
	if enc&peIndirect == 0 {
		return addr
	}
	if b.load != nil {
		if target, ok := b.load(addr); ok {
			return target
		}
	}
	c.Fail("indirect pointer through %#x, which is not in the file", addr)
	return 0
}

// number reads a value in enc's format, and applies no base.
func (b *bases) number(c *cursor.Cursor, enc byte) uint64 {
	switch enc & peFormat {
	case peAbsPtr, peSigned:
		return c.Uint(b.addrSize)
	case peULEB128:
		return c.ULEB()
	case peUData2:
		return uint64(c.U16())
	case peUData4:
		return uint64(c.U32())
	case peUData8, peSData8:
		return c.U64()
	case peSLEB128:
		return uint64(c.SLEB())
	case peSData2:
		return uint64(int16(c.U16()))
	case peSData4:
		return uint64(int32(c.U32()))
	}
	c.Fail("unknown pointer encoding %#x", enc)
	return 0
}
