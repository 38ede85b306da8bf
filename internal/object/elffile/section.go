package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// Section returns the first section of that name that has contents in the file,
// or nil. A request for .debug_x also finds .zdebug_x.
func (f *File) Section(name string) *Section {
	for i := range f.Sections {
		s := &f.Sections[i]
		if s.Type != elf.SHT_NOBITS && (s.Name == name || strings.HasPrefix(s.Name, ".zdebug_") && name != "" && s.Name[2:] == name[1:]) {
			return s
		}
	}
	return nil
}

// SectionOfType returns the first section of a type, or nil.
func (f *File) SectionOfType(t elf.SectionType) *Section {
	for i := range f.Sections {
		if f.Sections[i].Type == t {
			return &f.Sections[i]
		}
	}
	return nil
}

// Raw returns a section's bytes as stored, borrowed from the file. A nil
// section, or one without contents, has none.
func (f *File) Raw(s *Section) ([]byte, error) {
	if s == nil || s.Type == elf.SHT_NOBITS {
		return nil, nil
	}
	b, ok := f.slice(s.Offset, s.Size)
	if !ok {
		return nil, f.errorf(s, "its %d bytes at offset %#x lie beyond the file's end, %#x", s.Size, s.Offset, len(f.Bytes))
	}
	return b, nil
}

func (f *File) errorf(s *Section, format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", f.Name, s.Name, fmt.Errorf(format, args...))
}

// Real debug sections expand 3 to 20 times, and repetitive small ones by some
// hundreds.
const (
	freeExpansion = 32 << 20
	maxExpansion  = 200
	maxExpanded   = min(16<<30, math.MaxInt/2)
)

// Stored is a section's contents before decompression.
type Stored struct {
	// Format is zero for plain contents, else COMPRESS_ZLIB or COMPRESS_ZSTD.
	Format elf.CompressionType
	// Payload is the plain contents, or the compressed stream.
	Payload []byte
	// Size is the size that the file claims for the plain contents. It is
	// within the limits on size and expansion, but may be untrue.
	Size int
	// Copied says that Payload is not borrowed from the file.
	Copied bool
}

// IsZlib reports whether Payload is a zlib stream.
func (s Stored) IsZlib() bool { return s.Format == elf.COMPRESS_ZLIB }

// Compression says how a section is stored. Where a kernel module's needs
// relocating, it gives a relocated copy, made on every call.
func (f *File) Compression(s *Section) (Stored, error) {
	if !f.needsLinking(s) {
		return f.compression(s)
	}
	data, err := f.Data(s)
	return Stored{Payload: data, Size: len(data), Copied: true}, err
}

func (f *File) compression(s *Section) (Stored, error) {
	raw, err := f.Raw(s)
	if len(raw) == 0 {
		return Stored{}, err
	}
	var stored Stored
	var size uint64
	switch {
	case s.Flags&elf.SHF_COMPRESSED != 0:
		c := f.Cursor(s.Name, raw)
		stored.Format = elf.CompressionType(c.U32())
		c.Skip(uint64(f.AddrSize - 4))
		size, _ = c.Uint(f.AddrSize), c.Uint(f.AddrSize)
		if !c.OK() {
			return Stored{}, fmt.Errorf("%s: %w", f.Name, c.Err())
		}
		if stored.Format != elf.COMPRESS_ZLIB && stored.Format != elf.COMPRESS_ZSTD {
			return Stored{}, f.errorf(s, "unknown compression %d", int(stored.Format))
		}
		stored.Payload = c.Rest()
	case strings.HasPrefix(s.Name, ".zdebug_") && len(raw) >= 12 && string(raw[:4]) == "ZLIB":
		stored.Format, stored.Payload, size = elf.COMPRESS_ZLIB, raw[12:], binary.BigEndian.Uint64(raw[4:])
	default:
		return Stored{Payload: raw, Size: len(raw)}, nil
	}
	if size > maxExpanded {
		return Stored{}, f.errorf(s, "%d bytes claimed, over the limit on a section's size, %d MiB", size, maxExpanded>>20)
	}
	if size > freeExpansion && size/maxExpansion > uint64(len(raw)) {
		return Stored{}, f.errorf(s, "%d bytes claimed from %d, over the limit on expansion, %d to 1", size, len(raw), maxExpansion)
	}
	stored.Size = int(size)
	return stored, nil
}

// Data returns a section's plain contents: borrowed from the file, or if they
// are compressed, decompressed whole on every call. With an error it returns
// what was readable.
func (f *File) Data(s *Section) ([]byte, error) {
	data, err := f.unlinked(s)
	switch {
	case !f.needsLinking(s):
		return data, err
	case err != nil:
		return nil, err
	}
	return f.link(s, data)
}

func (f *File) unlinked(s *Section) ([]byte, error) {
	stored, err := f.compression(s)
	if stored.Format == 0 {
		return stored.Payload, err
	}
	r, err := stored.Open()
	if err != nil {
		return nil, f.errorf(s, "cannot be decompressed: %w", err)
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, int64(stored.Size)))
	if err == nil && len(data) < stored.Size {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return data, f.errorf(s, "cannot be decompressed beyond %d of %d bytes: %w", len(data), stored.Size, err)
	}
	return data, nil
}

// Open returns a reader of compressed contents. It works on the caller's
// goroutine alone, so the caller's guard against faults covers it.
func (s Stored) Open() (io.ReadCloser, error) {
	if s.IsZlib() {
		return zlib.NewReader(bytes.NewReader(s.Payload))
	}
	// 128 MiB is the window of zstd's highest level.
	z, err := zstd.NewReader(bytes.NewReader(s.Payload), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return nil, err
	}
	return z.IOReadCloser(), nil
}
