package macho

import (
	"cmp"
	"debug/macho"
	"encoding/binary"
	"fmt"

	"github.com/symreplay/symreplay/internal/read/cursor"
	"github.com/symreplay/symreplay/internal/read/input"
)

const magicFat64 = macho.MagicFat + 1

// Parse returns the images in a file: one if it is thin, and else each slice that
// is read. It fails if there is none. It takes microseconds, and copies only names.
func Parse(name string, data []byte) ([]*File, error) {
	if !input.IsMachO(data) {
		return nil, input.WrongKind(name, input.MachO, data)
	}
	if magic := binary.BigEndian.Uint32(data); magic == macho.MagicFat || magic == magicFat64 {
		return parseUniversal(name, data)
	}
	f, err := parseThin(name, data)
	if err != nil {
		return nil, err
	}
	return []*File{f}, nil
}

// parseUniversal keeps a slice that is damaged, as a File with nothing but its
// Arch and Damage, lest the other one be taken for the only one.
func parseUniversal(name string, data []byte) (files []*File, err error) {
	c := cursor.New("universal header", data, true)
	word := 4
	if c.U32() == magicFat64 {
		word = 8
	}
	readable := false
	for range c.U32() { // IsMachO bounds it
		cpu, subtype, offset, size, _ := macho.Cpu(c.U32()), c.U32(), c.Uint(word), c.Uint(word), c.Uint(word)
		if !c.OK() {
			return nil, fmt.Errorf("%s: %w", name, c.Err())
		}
		if cpu != macho.CpuAmd64 && cpu != macho.CpuArm64 {
			continue
		}
		rest := data[min(offset, uint64(len(data))):]
		f, damage := parseThin(name, rest[:min(size, uint64(len(rest)))])
		if damage != nil {
			f = &File{Name: name, Arch: archName(cpu, subtype)}
			f.Damage = fmt.Errorf("%w (in the %s slice, at offset %#x)", damage, f.Arch, offset)
			err = cmp.Or(err, f.Damage)
		}
		f.Offset = offset
		files, readable = append(files, f), readable || damage == nil
	}
	if !readable {
		return nil, cmp.Or(err, fmt.Errorf("%s: a universal Mach-O file with no slice for arm64 or x86-64", name))
	}
	return files, nil
}
