package plt

import (
	"encoding/binary"
	"math/bits"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

const (
	flagBE8   = 0x00800000 // EF_ARM_BE8: data is big-endian, instructions are not
	thumbBxPC = 0x4778
	lldFiller = 0xd4d4d4d4
)

type arm struct{ code, data binary.ByteOrder }

func newARM(f *elffile.File) arm {
	a := arm{binary.LittleEndian, binary.LittleEndian}
	if f.BigEndian {
		a.data = binary.BigEndian
		if f.Flags&flagBE8 == 0 {
			a.code = binary.BigEndian
		}
	}
	return a
}

func (a arm) appendStubs(stubs []Stub, code []byte, addr uint64) []Stub {
	for at := 0; at+12 <= len(code); {
		start := at
		// GNU ld puts "bx pc" before a stub that Thumb code branches to.
		if a.code.Uint16(code[at:]) == thumbBxPC {
			at += 4
		}
		slot, n := a.decode(code[at:], uint32(addr)+uint32(at))
		if n == 0 {
			at = start + 4
			continue
		}
		at += n
		if at+4 <= len(code) && a.code.Uint32(code[at:]) == lldFiller {
			at += 4
		}
		stubs = append(stubs, Stub{Start: addr + uint64(start), Size: uint32(at - start), Slot: uint64(slot)})
	}
	return stubs
}

// decode returns the slot and the length of the stub at code, or a zero length.
func (a arm) decode(code []byte, addr uint32) (slot uint32, n int) {
	slot, n = a.immediates(code, addr)
	if n > 0 || len(code) < 16 {
		return slot, n
	}
	word := func(i int) uint32 { return a.code.Uint32(code[4*i:]) }
	if word(0) == 0xe59fc004 && word(1) == 0xe08cc00f && word(2) == 0xe59cf000 {
		// ldr ip, [pc, #4]; add ip, ip, pc; ldr pc, [ip]; .word
		return addr + 12 + a.data.Uint32(code[12:]), 16
	}
	return a.thumb(code, addr)
}

// immediates reads "add ip, pc, #a; add ip, ip, #b; ...; ldr pc, [ip, #c]!".
func (a arm) immediates(code []byte, addr uint32) (slot uint32, n int) {
	slot = addr + 8
	add := uint32(0xe28fc000)
	for ; n+4 <= min(len(code), 16); n += 4 {
		switch w := a.code.Uint32(code[n:]); {
		case w&^0xfff == add:
			slot += bits.RotateLeft32(w&0xff, -2*int(w>>8&0xf))
			add = 0xe28cc000
		case w&^0xfff == 0xe5bcf000 && n > 0:
			return slot + w&0xfff, n + 4
		default:
			return 0, 0
		}
	}
	return 0, 0
}

// thumb reads "movw ip, #lo; movt ip, #hi; add ip, pc; ldr.w pc, [ip]; b .",
// which is for processors without the ARM instruction set.
func (a arm) thumb(code []byte, addr uint32) (slot uint32, n int) {
	half := func(i int) uint32 { return uint32(a.code.Uint16(code[2*i:])) }
	if half(0)&0xfbf0 != 0xf240 || half(2)&0xfbf0 != 0xf2c0 || half(4) != 0x44fc || half(5) != 0xf8dc {
		return 0, 0
	}
	imm16 := func(hi, lo uint32) uint32 { return hi&0xf<<12 | hi>>10&1<<11 | lo>>12&7<<8 | lo&0xff }
	return addr + 12 + (imm16(half(0), half(1)) | imm16(half(2), half(3))<<16), 16
}
