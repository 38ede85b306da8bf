package main

import (
	"bytes"
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/symreplay/symreplay/internal/cpu/arm/exidx"
	"github.com/symreplay/symreplay/internal/object"
	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/unwinding/cfi"
)

const pageSize = 4096

// module is an ELF file in the traced process.
type module struct {
	path    string
	target  *target
	bias    uint64
	file    *elffile.File
	symbols []elf.Symbol
	exidx   *exidx.Table
	cfi     *cfi.Info
}

type modules []*module

func readModule(path string) (*module, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := elffile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	if targets[file.Machine] == nil || file.Segment(elf.PT_LOAD) == nil {
		return nil, fmt.Errorf("%s: not a program for ARM, arm64, x86 or x86-64", path)
	}
	m := &module{path: path, target: targets[file.Machine], file: file, exidx: exidx.New(file), cfi: object.NewBinary(object.FromELF(file)).CallFrames()}
	if f, err := elf.NewFile(bytes.NewReader(data)); err == nil {
		static, _ := f.Symbols()
		dynamic, _ := f.DynamicSymbols()
		m.symbols = slices.DeleteFunc(append(static, dynamic...), func(s elf.Symbol) bool {
			return elf.ST_TYPE(s.Info) != elf.STT_FUNC
		})
	}
	return m, nil
}

func (m *module) address(name string) uint64 {
	for _, s := range m.symbols {
		if s.Name == name {
			return m.start(s) + m.bias
		}
	}
	return 0
}

// start returns a function's address without any Thumb bit.
func (m *module) start(s elf.Symbol) uint64 {
	if m.target.isARM() {
		return s.Value &^ 1
	}
	return s.Value
}

// hostAddresses is where an x86-64 qemu's own files begin.
const hostAddresses = 0x5500_0000_0000

// loadedModules finds the program's libraries among qemu's own mappings, which
// lie at one fixed distance from where the program sees them.
func loadedModules(pid int, program *module) (modules, error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return nil, err
	}
	var found modules
	var distance uint64
	for line := range strings.Lines(string(maps)) {
		f := strings.Fields(line)
		if len(f) < 6 || slices.ContainsFunc(found, func(m *module) bool { return m.path == f[5] }) {
			continue
		}
		var start uint64
		m, err := readModule(f[5])
		if _, scanErr := fmt.Sscanf(f[0], "%x-", &start); err != nil || scanErr != nil || m.target != program.target ||
			m.file.Machine == elf.EM_X86_64 && start >= hostAddresses {
			continue // qemu itself and its libraries
		}
		m.bias = start - m.file.Segment(elf.PT_LOAD).Addr&^(pageSize-1)
		if bytes.Equal(m.file.Bytes, program.file.Bytes) {
			distance = m.bias - program.bias
		}
		found = append(found, m)
	}
	for _, m := range found {
		m.bias -= distance
	}
	return found, nil
}

// save copies the files into folder and lists their code in set.json.
func (ms modules) save(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	var list []map[string]string
	for _, m := range ms {
		name := filepath.Base(m.path)
		if err := os.WriteFile(filepath.Join(folder, name), m.file.Bytes, 0o666); err != nil {
			return err
		}
		for _, s := range m.file.Segments {
			if s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 {
				start := s.Addr + m.bias
				list = append(list, map[string]string{
					"file":   name,
					"start":  hexWord(start &^ (pageSize - 1)),
					"end":    hexWord((start + s.FileSize + pageSize - 1) &^ (pageSize - 1)),
					"offset": hexWord(s.Offset &^ (pageSize - 1)),
				})
			}
		}
	}
	text, err := json.Marshal(map[string]any{"arch": ms[0].target.name, "modules": list})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "set.json"), append(text, '\n'), 0o666)
}

func (ms modules) address(name string) (addr uint64) {
	for _, m := range ms {
		addr = max(addr, m.address(name))
	}
	return addr
}

// addresses returns where the functions with matching names start.
func (ms modules) addresses(name *regexp.Regexp) map[uint64]bool {
	found := map[uint64]bool{}
	for _, m := range ms {
		for _, s := range m.symbols {
			if s.Value != 0 && name.MatchString(s.Name) {
				found[m.start(s)+m.bias] = true
			}
		}
	}
	return found
}

func (ms modules) function(addr uint64) string {
	for _, m := range ms {
		for _, s := range m.symbols {
			if addr-m.bias-m.start(s) < s.Size {
				return s.Name
			}
		}
	}
	return ""
}

// covered reports whether an unwind table describes addr.
func (ms modules) covered(addr uint64) bool {
	return slices.ContainsFunc(ms, func(m *module) bool {
		_, _, hasFDE := m.cfi.Bounds(addr - m.bias)
		_, err := m.exidx.Rule(uint32(addr - m.bias))
		return hasFDE || err == nil
	})
}

func hexWord(v uint64) string { return fmt.Sprintf("%#x", v) }
