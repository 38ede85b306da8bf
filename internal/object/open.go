package object

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// Part says which binary is meant, in a file that holds several.
type Part struct {
	BuildID string
	Machine elf.Machine
	// Offset is a file offset that lies in it.
	Offset uint64
}

// ContentError marks an error as the fault of a file's contents.
type ContentError struct{ error }

// Unwrap returns the cause.
func (e ContentError) Unwrap() error { return e.error }

// BadContent marks err as a ContentError.
func BadContent(err error) error { return ContentError{err} }

// New reads the headers of a file in memory, which the Object borrows.
func New(name string, data []byte, part Part) (*Object, error) {
	return (&Object{Name: name, Bytes: data}).init(part)
}

// Map maps a regular file, which may be closed afterwards, and reads its headers.
func Map(name string, file *os.File, part Part) (*Object, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	mapping, err := mapfile.Map(file)
	if err != nil {
		return nil, err
	}
	o, err := (&Object{Name: name, Bytes: mapping.Data, Info: info, mapping: mapping, hostPath: file.Name()}).init(part)
	if err == nil {
		o.awaitNextTick()
	}
	return o, err
}

// Open is Map for a path that the user gave. A pipe or a gzipped file is copied
// to a temporary file first. The path may be that of a dSYM bundle, or of a member of
// an archive.
func Open(path string, part Part, warn func(error)) (*Object, error) {
	s, err := input.Open(fileOf(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = s.Close() }() // only read from
	if head := s.Head(); s.File == nil && readerFor(head) == nil {
		return nil, notABinary(path, head)
	}
	file, damage, err := s.Seekable()
	if err != nil {
		return nil, err
	}
	if damage != nil {
		warn(damage)
	}
	return Map(path, file, part)
}

// fileOf returns the file that holds the binary at path.
func fileOf(path string) string {
	if _, err := os.Stat(path); err != nil {
		archive, _, _ := SplitMember(path)
		return archive
	}
	inside := filepath.Join(path, DSYMFolder)
	if files, _ := os.ReadDir(inside); len(files) == 1 {
		return filepath.Join(inside, files[0].Name())
	}
	return path
}

// DSYMFolder is where a dSYM bundle keeps its debug file.
const DSYMFolder = "Contents/Resources/DWARF"

func (o *Object) init(part Part) (*Object, error) {
	err := o.readHeaders(part)
	if err == nil {
		return o, nil
	}
	o.Close()
	if errors.Is(err, mapfile.ErrFault) {
		err = fmt.Errorf("%s: %w", o.Name, err)
	}
	return nil, BadContent(err)
}

func (o *Object) readHeaders(part Part) (err error) {
	defer mapfile.Recover(mapfile.Guard(), &err)
	read := readerFor(o.Bytes)
	if read == nil {
		return notABinary(o.Name, o.Bytes)
	}
	if err := read(o, part); err != nil {
		return err
	}
	if len(o.Segments) > maxSegments {
		return fmt.Errorf("%s: %d loadable segments exceed the limit of %d", o.Name, len(o.Segments), maxSegments)
	}
	o.setCanaries()
	return nil
}

// readerFor returns what fills in an Object that starts with head, or nil.
func readerFor(head []byte) func(*Object, Part) error {
	if isPacked(head) {
		return readPacked
	}
	switch input.Describe(head) {
	case input.ELF:
		return readELF
	case input.MachO:
		return readMachO
	case input.Zip:
		return readZip
	}
	return nil
}

func notABinary(name string, head []byte) error {
	return input.WrongKind(name, input.ELF+" or "+input.MachO, head)
}
