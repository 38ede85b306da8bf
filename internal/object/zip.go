package object

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"strings"
)

// SplitMember splits a path such as "base.apk!/lib/x86_64/libc.so", by which Android
// names a library that it loads straight from an archive. The member is only ever
// compared with the archive's own names, so it leads nowhere else.
func SplitMember(path string) (archive, member string, ok bool) {
	i := strings.LastIndex(path, "!/")
	if i < 0 {
		return path, "", false
	}
	return path[:i], path[i+len("!/"):], true
}

// readZip makes o the member that its Name ends in, with that member's own offsets.
// Otherwise it is the member that holds part.Offset, with the archive's offsets.
func readZip(o *Object, part Part) error {
	z, err := zip.NewReader(bytes.NewReader(o.Bytes), int64(len(o.Bytes)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return fmt.Errorf("%w, and a damaged one: %w", notABinary(o.Name, o.Bytes), err)
	}
	_, member, byName := SplitMember(o.Name)
	for _, f := range z.File {
		if byName && f.Name != member {
			continue
		}
		if f.Method != zip.Store {
			if byName {
				return fmt.Errorf("%s: it is compressed, so it was not loaded from the archive; unzip it first", o.Name)
			}
			continue
		}
		start, err := f.DataOffset()
		if err != nil || start < 0 || start > int64(len(o.Bytes)) || !byName && !holds(uint64(start), f.CompressedSize64, part.Offset) {
			continue
		}
		if !byName {
			o.Name, o.Base = o.Name+"!/"+f.Name, uint64(start)
		}
		rest := o.Bytes[start:]
		o.Bytes = rest[:min(f.CompressedSize64, uint64(len(rest)))]
		return o.readMember()
	}
	switch {
	case byName:
		return fmt.Errorf("%s: the zip archive has no readable member of that name", o.Name)
	case part.Offset == 0:
		return fmt.Errorf("%w; name a library in it as %s!/lib/ABI/NAME.so", notABinary(o.Name, o.Bytes), o.Name)
	}
	return fmt.Errorf("%s: a zip archive with no uncompressed member at offset %#x", o.Name, part.Offset)
}

func holds(start, size, offset uint64) bool { return offset >= start && offset-start < size }

func (o *Object) readMember() error {
	if !bytes.HasPrefix(o.Bytes, []byte(elf.ELFMAG)) {
		return notABinary(o.Name, o.Bytes)
	}
	if err := readELF(o, Part{}); err != nil {
		return err
	}
	for i := range o.Segments {
		o.Segments[i].Offset += o.Base
	}
	return nil
}
