package amd64

import (
	"bytes"
	"encoding/binary"

	"github.com/symreplay/symreplay/internal/cpu"
)

var goCode = cpu.GoCode{
	NoOp: []byte{0x90}, CallSize: 5, KeepsFP: true,
	LoadsSP: [][]byte{{0x48, 0x8b, 0x63}, {0x49, 0x8b, 0x66}}, // mov N(%rbx),%rsp; mov N(%r14),%rsp
	// cmp 16(%r14),%rsp; lea -N(%rsp),%r12 in two sizes; push %rbp and mov %rsp,%rbp
	Prologues: [][4]byte{{0x49, 0x3b, 0x66, 0x10}, {0x4c, 0x8d, 0x64, 0x24}, {0x4c, 0x8d, 0xa4, 0x24}, {0x55, 0x48, 0x89, 0xe5}},
	StateAt:   goStateAt,
}

// goStateAt knows the prologue of Go 1.21 and later (preprocess and stacksplit in
// cmd/internal/obj/x86/obj6.go). A stack check, if there is one, ends in a jbe to the call
// of morestack, which is the function's last part. Then the frame is linked.
func goStateAt(code []byte, offset uint64, returned bool) cpu.FPState {
	const longestCheck, link, popBP, ret = 40, "\x55\x48\x89\xe5", 0x5d, 0xc3
	at := bytes.Index(code[:min(len(code), longestCheck)], []byte(link))
	end := len(code)
	switch {
	case at >= 6 && code[at-6] == 0x0f && code[at-5] == 0x86:
		end = at + int(int32(binary.LittleEndian.Uint32(code[at-4:])))
	case at >= 2 && code[at-2] == 0x76:
		end = at + int(int8(code[at-1]))
	case at != 0:
		return 0
	}
	switch pc := int(offset); {
	case pc >= len(code) || end <= at:
		return 0
	case !returned && (pc < at+len(link) || pc >= end || code[pc] == ret):
		return cpu.FPCallers
	case pc >= at+len(link) && pc < end && (returned || code[pc-1] != popBP):
		return cpu.FPLinked
	}
	return 0
}
