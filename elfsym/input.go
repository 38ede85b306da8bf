package elfsym

import (
	"bytes"
	"debug/elf"

	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// mapInput maps the file at path, or a temporary copy of its content if it is
// gzipped or a pipe.
func mapInput(path string, warn func(error)) (*mapfile.File, error) {
	s, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = s.Close() }() // only read from
	if s.File == nil {
		if head := s.Head(); !bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
			return nil, input.WrongKind(path, input.ELF, head)
		}
	}
	file, damage, err := s.Seekable()
	if err != nil {
		return nil, err
	}
	if damage != nil {
		warn(damage)
	}
	return mapfile.Map(file)
}
