package naming

import (
	"bytes"
	"debug/elf"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

// fillers holds what assemblers and linkers put between functions, as stored.
// On x86 they follow any number of the prefixes 0x66 and 0x2e.
var fillers = map[elf.Machine][]string{
	elf.EM_X86_64:  x86Fillers,
	elf.EM_386:     x86Fillers,
	elf.EM_AARCH64: {"\x1f\x20\x03\xd5", "\xd4\xd4\xd4\xd4"},
	elf.EM_ARM:     {"\x00\xf0\x20\xe3", "\x00\x00\xa0\xe1", "\xaf\xf3\x00\x80", "\x00\xbf", "\xc0\x46", "\xd4\xd4"},
	elf.EM_PPC:     {"\x60\x00\x00\x00"},
	elf.EM_PPC64:   {"\x60\x00\x00\x00", "\x00\x00\x00\x60", "\x60\x42\x00\x00", "\x00\x00\x42\x60"},
	elf.EM_RISCV:   {"\x13\x00\x00\x00", "\x01\x00"},
	elf.EM_S390:    {"\x07\x07"},
}

var x86Fillers = []string{
	"\x90", "\xcc", "\x0f\x1f\x00", "\x0f\x1f\x40\x00", "\x0f\x1f\x44\x00\x00",
	"\x0f\x1f\x80\x00\x00\x00\x00", "\x0f\x1f\x84\x00\x00\x00\x00\x00",
	// For processors before the long NOP: lea 0(%esi), %esi.
	"\x8d\x76\x00", "\x8d\x74\x26\x00", "\x8d\xb6\x00\x00\x00\x00", "\x8d\xb4\x26\x00\x00\x00\x00",
}

// isPadding reports whether [start, end) only aligns what follows it.
func isPadding(f *elffile.File, start, end uint64) bool {
	const usualAlignment = 16
	if end-start >= max(end&-end, usualAlignment) {
		return false
	}
	code := f.At(start)
	if uint64(len(code)) < end-start {
		// A debug file has no code to look at, so the usual alignments decide.
		return end-start < min(end&-end, 2*usualAlignment)
	}
	known := fillers[f.Machine]
	for code = code[:end-start]; len(code) > 0; {
		if f.Machine == elf.EM_X86_64 || f.Machine == elf.EM_386 {
			code = bytes.TrimLeft(code, "\x66\x2e")
		}
		n := fillerLength(code, known)
		if n == 0 {
			return false
		}
		code = code[n:]
	}
	return true
}

func fillerLength(code []byte, known []string) int {
	for _, filler := range known {
		if bytes.HasPrefix(code, []byte(filler)) {
			return len(filler)
		}
	}
	if len(code) > 0 && code[0] == 0 {
		return 1
	}
	return 0
}
