package plt

import (
	"debug/elf"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

// A Target is what a stub calls: an entry of .dynsym or, if Symbol is zero,
// whatever the IFUNC resolver at the ELF virtual address Resolver selects.
type Target struct {
	Symbol   uint32
	Resolver uint64
}

// Targets holds the relocations that stubs jump through. It never changes and
// does not borrow from the file.
type Targets struct {
	bySlot  map[uint64]Target
	byIndex []Target
}

// NewTargets reads f's relocations, in time proportional to their number.
func NewTargets(f *elffile.File, stubs []Stub) *Targets {
	t := &Targets{bySlot: make(map[uint64]Target, len(stubs))}
	for _, s := range stubs {
		t.bySlot[s.Slot] = Target{}
	}
	bound, indirect := relocationTypes(f.Machine)
	for s, r := range f.Relocations() {
		var target Target
		switch r.Type {
		case bound[0], bound[1]:
			target.Symbol = r.Symbol
		case indirect:
			target.Resolver = r.Addend
			if s.Type == elf.SHT_REL {
				target.Resolver = f.Word(r.Place)
			}
		}
		if s.Name == ".rela.plt" || s.Name == ".rel.plt" {
			t.byIndex = append(t.byIndex, target)
		}
		if target == (Target{}) {
			continue
		}
		if _, wanted := t.bySlot[r.Place]; wanted {
			t.bySlot[r.Place] = target
		}
	}
	return t
}

// Of returns what a stub calls.
func (t *Targets) Of(s Stub) (target Target, ok bool) {
	if !s.Lazy {
		target = t.bySlot[s.Slot]
	} else if uint64(s.Index) < uint64(len(t.byIndex)) {
		target = t.byIndex[s.Index]
	}
	return target, target != Target{}
}

// relocationTypes returns a machine's JUMP_SLOT and GLOB_DAT, and its IRELATIVE.
func relocationTypes(m elf.Machine) (bound [2]uint32, indirect uint32) {
	switch m {
	case elf.EM_386:
		return [2]uint32{uint32(elf.R_386_JMP_SLOT), uint32(elf.R_386_GLOB_DAT)}, uint32(elf.R_386_IRELATIVE)
	case elf.EM_AARCH64:
		return [2]uint32{uint32(elf.R_AARCH64_JUMP_SLOT), uint32(elf.R_AARCH64_GLOB_DAT)}, uint32(elf.R_AARCH64_IRELATIVE)
	case elf.EM_ARM:
		return [2]uint32{uint32(elf.R_ARM_JUMP_SLOT), uint32(elf.R_ARM_GLOB_DAT)}, uint32(elf.R_ARM_IRELATIVE)
	case elf.EM_RISCV: // which has no GLOB_DAT, and an IRELATIVE that debug/elf lacks
		return [2]uint32{uint32(elf.R_RISCV_JUMP_SLOT), uint32(elf.R_RISCV_64)}, 58
	}
	return [2]uint32{uint32(elf.R_X86_64_JMP_SLOT), uint32(elf.R_X86_64_GLOB_DAT)}, uint32(elf.R_X86_64_IRELATIVE)
}
