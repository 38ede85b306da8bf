package amd64

import "github.com/symreplay/symreplay/internal/cpu/x86"

// The instructions and the PLT are those of package x86.
var mode = x86.Mode{
	ABI:   abi,
	DWARF: [16]uint8{RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, 8, 9, 10, 11, 12, 13, 14, 15},
	Exit:  60, ExitGroup: 231,
}
