package plt

import (
	"debug/elf"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

// A Stub is one entry of a table. Addresses are ELF virtual addresses.
type Stub struct {
	Start uint64
	Size  uint32
	// Lazy marks the half of an x86 stub that runs until the call is bound. It
	// has no Slot, only the Index of its relocation in the PLT's own list.
	Lazy  bool
	Index uint32
	Slot  uint64
}

// Stubs decodes every table of f. It returns none for a machine other than
// x86, arm64, ARM and RISC-V.
func Stubs(f *elffile.File) []Stub {
	var stubs []Stub
	seen := map[string]bool{}
	for i := range f.Sections {
		s := &f.Sections[i]
		if !s.IsCode() || !IsTable(s.Name) || seen[s.Name] {
			continue
		}
		seen[s.Name] = true
		code, _ := f.Raw(s) // a table that the file lacks has no stubs
		switch f.Machine {
		case elf.EM_X86_64, elf.EM_386:
			stubs = newX86(f).appendStubs(stubs, code, s.Addr)
		case elf.EM_AARCH64:
			stubs = appendARM64(stubs, code, s.Addr)
		case elf.EM_ARM:
			stubs = newARM(f).appendStubs(stubs, code, s.Addr)
		case elf.EM_RISCV:
			stubs = appendRISCV(stubs, code, s.Addr)
		}
	}
	return stubs
}

// IsTable reports whether a section of that name holds stubs.
func IsTable(name string) bool {
	switch name {
	case ".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt":
		return true
	}
	return false
}
