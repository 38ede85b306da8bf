package object

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/symreplay/symreplay/internal/read/input"
)

const (
	xzMagic   = "\xfd7zXZ\x00"
	zstdMagic = "\x28\xb5\x2f\xfd"
	gzipMagic = "\x1f\x8b\x08"
)

// isPacked reports whether a file is compressed as distributions compress kernel
// modules.
func isPacked(head []byte) bool {
	return bytes.HasPrefix(head, []byte(xzMagic)) || bytes.HasPrefix(head, []byte(zstdMagic)) || bytes.HasPrefix(head, []byte(gzipMagic))
}

// readPacked reads a compressed ELF file into memory, and gives up its mapping.
func readPacked(o *Object, part Part) error {
	data, err := unpack(o.Bytes)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %s that cannot be decompressed: %w", o.Name, input.Describe(o.Bytes), err)
	case !bytes.HasPrefix(data, []byte(elf.ELFMAG)):
		return input.WrongKind(o.Name, input.ELF, o.Bytes)
	}
	o.Close()
	o.Bytes, o.mapping = data, nil
	return readELF(o, part)
}

// unpack stops early if the contents are not ELF.
func unpack(packed []byte) ([]byte, error) {
	var r io.ReadCloser
	var err error
	switch {
	case bytes.HasPrefix(packed, []byte(xzMagic)):
		return unxz(packed)
	case bytes.HasPrefix(packed, []byte(zstdMagic)):
		r, err = Stored{Format: elf.COMPRESS_ZSTD, Payload: packed}.Open()
	default:
		r, err = gzip.NewReader(bytes.NewReader(packed))
	}
	if err != nil {
		return nil, err
	}
	defer r.Close()
	head, err := io.ReadAll(io.LimitReader(r, int64(len(elf.ELFMAG))))
	if string(head) != elf.ELFMAG {
		return head, err
	}
	data, err := io.ReadAll(io.MultiReader(bytes.NewReader(head), io.LimitReader(r, maxUnpacked)))
	if len(data) > maxUnpacked {
		return nil, errUnpackedSize
	}
	return data, err
}
