package elfsym

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"syscall"

	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/read/mapfile"
)

func hasSymtab(f *elffile.File) bool { return f.SectionOfType(elf.SHT_SYMTAB) != nil }

func hasDWARF(f *elffile.File) bool {
	return f.Section(".debug_info") != nil || f.Section(".debug_line") != nil
}

func (f *File) wantsDebugFile(c *config) bool {
	if !hasSymtab(f.main) {
		return true
	}
	// Names need nothing more, but an unwinder may need its .debug_frame.
	unwinds := f.main.Section(".eh_frame_hdr") != nil && f.main.Machine != elf.EM_ARM
	return !hasDWARF(f.main) && (!c.noLines || !unwinds)
}

// dwarfHolder returns the file that has the DWARF, or nil.
func (f *File) dwarfHolder() *elffile.File {
	switch {
	case hasDWARF(f.main):
		return f.main
	case f.debug != nil && hasDWARF(f.debug):
		return f.debug
	}
	return nil
}

func (f *File) findDebugFile(c *config) *elffile.File {
	link, crc := f.main.DebugLink()
	if link == "" && f.buildID == "" {
		return nil
	}
	ref := DebugRef{BuildID: f.buildID, Link: link, From: f.main.Name}
	found, refused := f.find(ref, c, func(d *elffile.File) error {
		switch id := d.BuildID(); {
		case d.Machine != f.main.Machine || d.AddrSize != f.main.AddrSize:
			return fmt.Errorf("%s: refused as the debug file of %s: it is for another machine", d.Name, ref.From)
		case id != "" && f.buildID != "" || link == "":
			return sameBuild(d, ref)
		case crc32.ChecksumIEEE(d.Bytes) != crc:
			return fmt.Errorf("%s: refused as the debug file of %s: it is of another build (its checksum is not the one in .gnu_debuglink)", d.Name, ref.From)
		}
		return nil
	})
	if refused != nil {
		f.refused = refused
		f.warn(refused)
	}
	return found
}

// findSupplement returns the file in which dwz put part of holder's DWARF.
func (f *File) findSupplement(holder *elffile.File, c *config) *elffile.File {
	link, id := holder.AltLink()
	if link == "" && id == "" {
		return nil
	}
	ref := DebugRef{BuildID: id, Link: link, From: holder.Name, Supplement: true}
	found, refused := f.find(ref, c, func(d *elffile.File) error { return sameBuild(d, ref) })
	if found == nil {
		f.warn(cmp.Or(refused, fmt.Errorf("%s: some inlined functions will lack names: their DWARF is in %s, which was not found", holder.Name, link)))
	}
	return found
}

func sameBuild(d *elffile.File, ref DebugRef) error {
	id := d.BuildID()
	if ref.Supplement {
		id = cmp.Or(d.SupplementID(), id)
	}
	if id != ref.BuildID {
		return fmt.Errorf("%s: refused as the debug file of %s: it is of another build (build ID %s, not %s)", d.Name, ref.From, cmp.Or(id, "none"), ref.BuildID)
	}
	return nil
}

// find returns the first candidate that passes check, or else why the first one
// that exists did not.
func (f *File) find(ref DebugRef, c *config, check func(*elffile.File) error) (found *elffile.File, refused error) {
	try := func(name string, data []byte) bool {
		var d *elffile.File
		var err error
		fault := guarded(func() {
			if d, err = elffile.Parse(name, data); err == nil {
				err = cmp.Or(d.Damage, check(d))
			}
		})
		if fault != nil {
			err = fmt.Errorf("%s: %w", name, fault)
		}
		// Another stripped copy of the binary has the right build ID too.
		if refused = cmp.Or(refused, err); err == nil && (ref.Supplement || hasSymtab(d) || hasDWARF(d)) {
			found = d
		}
		return found != nil
	}
	for _, path := range c.candidates(ref) {
		m, err := mapfile.Open(path)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
				refused = cmp.Or(refused, err)
			}
			continue
		}
		if !sameFile(path, ref.From) && try(path, m.Data) {
			f.mapped = append(f.mapped, m)
			return found, nil
		}
		_ = m.Close() // only read from
	}
	if c.supply != nil {
		name, data, err := c.supply(ref)
		if err == nil && len(data) > 0 && try(name, data) {
			return found, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			refused = cmp.Or(refused, err)
		}
	}
	return nil, refused
}
