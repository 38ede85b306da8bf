package plt

import "encoding/binary"

const (
	riscvStubSize = 16
	riscvAuipcT3  = 0x00000e17
	riscvLoadT3   = 0x000e2e03 // lw t3, offset(t3); with bit 12 it is ld
)

// appendRISCV finds each "auipc t3, upper; ld t3, lower(t3); jalr t1, t3" (the
// psABI, "Procedure Linkage Table"). The table's header works in t2.
func appendRISCV(stubs []Stub, code []byte, addr uint64) []Stub {
	for start := 0; start+riscvStubSize <= len(code); start += riscvStubSize {
		// The fourth word is a nop at the end, or with Zicfilp a landing pad at the start.
		for at := start; at <= start+4; at += 4 {
			auipc, load := binary.LittleEndian.Uint32(code[at:]), binary.LittleEndian.Uint32(code[at+4:])
			if auipc&0xfff == riscvAuipcT3 && load&0xfefff == riscvLoadT3 {
				slot := addr + uint64(at) + uint64(int32(auipc&^0xfff)) + uint64(int32(load)>>20)
				stubs = append(stubs, Stub{Start: addr + uint64(start), Size: riscvStubSize, Slot: slot})
			}
		}
	}
	return stubs
}
