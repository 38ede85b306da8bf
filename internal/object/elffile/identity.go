package elffile

import (
	"debug/elf"
	"encoding/hex"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

const (
	noteGNUBuildID = 3
	maxBuildID     = 128
	// maxNotes bounds the search, which overlapping headers would otherwise
	// make quadratic.
	maxNotes = 256
)

// BuildID returns the GNU build ID in lower-case hexadecimal, or "".
func (f *File) BuildID() string {
	search := func(offset, size, align uint64) string {
		notes, _ := f.slice(offset, size)
		return BuildIDInNotes(f.Cursor("notes", notes), align)
	}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Type == elf.SHT_NOTE {
			if id := search(s.Offset, s.Size, s.Align); id != "" {
				return id
			}
		}
	}
	for i := range f.Segments {
		if s := &f.Segments[i]; s.Type == elf.PT_NOTE {
			if id := search(s.Offset, s.FileSize, s.Align); id != "" {
				return id
			}
		}
	}
	return ""
}

// BuildIDInNotes finds the GNU build ID in a run of notes, such as a running
// kernel's /sys/kernel/notes. Notes are padded to 4 bytes unless align is 8.
func BuildIDInNotes(c cursor.Cursor, align uint64) string {
	if align != 8 {
		align = 4
	}
	for n := 0; c.Len() >= 12 && n < maxNotes; n++ {
		nameSize, descSize, kind := uint64(c.U32()), uint64(c.U32()), c.U32()
		name := c.Bytes(nameSize)
		c.Skip(-uint64(c.Off()) & (align - 1))
		desc := c.Bytes(descSize)
		if kind == noteGNUBuildID && string(name) == "GNU\x00" && len(desc) <= maxBuildID {
			return hex.EncodeToString(desc)
		}
		c.Skip(-uint64(c.Off()) & (align - 1))
	}
	return ""
}

// DebugLink returns the name and the CRC-32 of the separate debug file that
// .gnu_debuglink names. The name is empty if there is none.
func (f *File) DebugLink() (name string, crc uint32) {
	c := f.small(".gnu_debuglink")
	name = string(c.CString())
	c.Skip(-uint64(c.Off()) & 3)
	crc = c.U32()
	if !c.OK() {
		return "", 0
	}
	return name, crc
}

// AltLink returns the path and the build ID of the second file that dwz made,
// from .gnu_debugaltlink or DWARF 5's .debug_sup. Both are empty if there is none.
func (f *File) AltLink() (path, buildID string) {
	if c := f.small(".gnu_debugaltlink"); c.Len() > 0 {
		path = string(c.CString())
		return path, hex.EncodeToString(c.Rest())
	}
	c := f.small(".debug_sup")
	c.Skip(2) // version
	isSupplementary := c.U8() != 0
	path = string(c.CString())
	sum := c.Bytes(c.ULEB())
	if isSupplementary || !c.OK() {
		return "", ""
	}
	return path, hex.EncodeToString(sum)
}

// SupplementID returns the checksum by which a DWARF 5 supplement is known in
// place of a build ID (DWARF 5, section 7.3.6), or "" for any other file.
func (f *File) SupplementID() string {
	c := f.small(".debug_sup")
	if _, isSupplementary, _ := c.U16(), c.U8(), c.CString(); isSupplementary == 0 {
		return ""
	}
	return hex.EncodeToString(c.Bytes(c.ULEB()))
}

// maxLink is the most that a section with a path and a checksum can need.
const maxLink = 8 << 10

// small returns a cursor over such a section, which is empty if that is
// unreadable or too large.
func (f *File) small(name string) cursor.Cursor {
	var data []byte
	s := f.Section(name)
	if stored, _ := f.Compression(s); stored.Size <= maxLink {
		data, _ = f.Data(s)
	}
	return f.Cursor(name, data)
}
