package unwindtest

import (
	"bytes"
	"debug/elf"
	"slices"
)

// WithoutTables returns copies of the modules that have no unwind tables. The
// code stays where it is, so the set's snapshots serve for them too.
func WithoutTables(modules []Module) ([]Module, error) {
	modules = slices.Clone(modules)
	for i := range modules {
		data := bytes.Clone(modules[i].Data)
		f, err := elf.NewFile(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		// Where the program and section headers lie, and the size of each.
		progs, progSize := int(f.ByteOrder.Uint32(data[28:])), 32
		sections, sectionSize := int(f.ByteOrder.Uint32(data[32:])), 40
		if f.Class == elf.ELFCLASS64 {
			progs, progSize = int(f.ByteOrder.Uint64(data[32:])), 56
			sections, sectionSize = int(f.ByteOrder.Uint64(data[40:])), 64
		}
		for n, p := range f.Progs {
			if p.Type == elf.PT_GNU_EH_FRAME || p.Type == elf.PT_ARM_EXIDX {
				clear(data[progs+n*progSize:][:progSize])
			}
		}
		for n, s := range f.Sections {
			if slices.Contains([]string{".eh_frame", ".eh_frame_hdr", ".debug_frame", ".ARM.exidx", ".ARM.extab"}, s.Name) {
				clear(data[sections+n*sectionSize:][:sectionSize])
			}
		}
		modules[i].Data = data
	}
	return modules, nil
}
