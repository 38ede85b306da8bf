package plt

import (
	"bytes"
	"debug/elf"
	"encoding/binary"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

const (
	x86Align   = 8  // .plt.got and static tables; others use 16
	x86MaxStub = 32 // lld's retpoline
)

type x86 struct {
	is32 bool
	got  uint64 // what position-independent 32-bit code keeps in %ebx
}

func newX86(f *elffile.File) x86 {
	x := x86{is32: f.Machine == elf.EM_386}
	for _, name := range []string{".got", ".got.plt"} {
		if s := f.Section(name); s != nil {
			x.got = s.Addr
		}
	}
	return x
}

func (x x86) appendStubs(stubs []Stub, code []byte, addr uint64) []Stub {
	open := false // whether the last stub's end is still to be found
	closeAt := func(end int) {
		if open {
			last := &stubs[len(stubs)-1]
			last.Size = uint32(min(addr+uint64(end)-last.Start, x86MaxStub))
		}
	}
	for at := 0; at < len(code); {
		stub, n, calls := x.decode(code[at:], addr+uint64(at))
		if n > 0 {
			closeAt(at)
			open = calls
			if open {
				stubs = append(stubs, stub)
			}
		}
		at += (max(n, 1) + x86Align - 1) &^ (x86Align - 1)
	}
	closeAt(len(code))
	return stubs
}

// decode reads the opening instructions of an entry and returns their length,
// or 0 if none starts here. Entries that lead to the dynamic linker alone, the
// header and the TLS trampoline, call nothing.
func (x x86) decode(code []byte, addr uint64) (stub Stub, n int, calls bool) {
	stub.Start = addr
	// operand consumes an instruction with that opcode and 4 bytes of operand.
	operand := func(opcode string) (uint32, bool) {
		end := n + len(opcode) + 4
		if end > len(code) || string(code[n:end-4]) != opcode {
			return 0, false
		}
		n = end
		return binary.LittleEndian.Uint32(code[end-4:]), true
	}
	if bytes.HasPrefix(code, []byte("\xf3\x0f\x1e")) { // endbr64, endbr32
		n = 4
		if index, ok := operand("\x68"); ok { // push $index
			if x.is32 {
				index /= 8 // an offset among Elf32_Rel
			}
			stub.Lazy, stub.Index = true, index
			return stub, n, true
		}
	}
	if _, ok := operand("\xff\x35"); ok { // push GOT+8
		return stub, n + 6, false
	}
	_, _ = operand("\x41\xbb") // mold: mov $index, %r11d
	_, _ = operand("\xb9")     // and on 32 bits, mov $offset, %ecx
	// jmp *slot; bnd jmp *slot; a retpoline's mov slot, %r11
	for _, opcode := range [...]string{"\xff\x25", "\xf2\xff\x25", "\x4c\x8b\x1d"} {
		if v, ok := operand(opcode); ok {
			stub.Slot = uint64(v)
			if !x.is32 {
				stub.Slot = addr + uint64(n) + uint64(int32(v))
			}
			return stub, n, true
		}
	}
	if v, ok := operand("\xff\xa3"); ok && x.is32 { // jmp *slot(%ebx)
		stub.Slot = uint64(uint32(x.got) + v)
		return stub, n, true
	}
	return stub, 0, false
}
