package elffile

import (
	"bytes"
	"debug/elf"
)

// SymbolAddrs returns the addresses of those names that the full symbol table
// defines, whatever their type. It searches the whole table.
func (f *File) SymbolAddrs(names ...string) map[string]uint64 {
	table := f.SectionOfType(elf.SHT_SYMTAB)
	if table == nil || uint64(table.Link) >= uint64(len(f.Sections)) {
		return nil
	}
	// Of a damaged table, what is readable serves.
	symbols, _ := f.Data(table)
	strings, _ := f.Data(&f.Sections[table.Link])
	found := map[string]uint64{}
	for c := f.Cursor(table.Name, symbols); c.Len() >= f.symbolSize(); {
		entry := c.Sub(uint64(f.symbolSize()))
		at, value, section := uint64(entry.U32()), uint64(0), uint16(0)
		if f.AddrSize == 4 {
			value, _, _, section = uint64(entry.U32()), entry.U32(), entry.U16(), entry.U16()
		} else {
			_, section, value = entry.U16(), entry.U16(), entry.U64()
		}
		if at >= uint64(len(strings)) || elf.SectionIndex(section) == elf.SHN_UNDEF {
			continue
		}
		for _, name := range names {
			if rest, ok := bytes.CutPrefix(strings[at:], []byte(name)); ok && len(rest) > 0 && rest[0] == 0 {
				found[name] = value
			}
		}
	}
	return found
}
