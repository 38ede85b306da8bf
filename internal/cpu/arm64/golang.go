package arm64

import "github.com/symreplay/symreplay/internal/cpu"

var goCode = cpu.GoCode{
	NoOp: []byte{0xe0, 0x03, 0, 0xaa}, CallSize: 4, KeepsFP: true, RecordBelow: true,
	LoadsSP:   [][]byte{{0x1f, 0, 0, 0x91}},        // mov sp, x0
	Prologues: [][4]byte{{0x90, 0x0b, 0x40, 0xf9}}, // ldr x16, [x28, #16]
}
