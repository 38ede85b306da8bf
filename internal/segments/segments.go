// Package segments reads where a binary's code lies, for the formats that give
// too little of a mapping to turn its addresses into file offsets.
package segments

import (
	"context"
	"debug/elf"
	"slices"

	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/read/mapfile"
	"github.com/symreplay/symreplay/symbolize"
)

// Code returns the executable segments of a binary on this host, searched for as
// [symbolize.NewLocalFinder] does, or none if it cannot be found or read. It
// reads only the file's headers.
func Code(ctx context.Context, root string, id symbolize.FileID) []elffile.Segment {
	source, err := symbolize.NewLocalFinder(root).Find(ctx, id, symbolize.KindBinary)
	if err != nil {
		return nil
	}
	if source.File != nil {
		defer func() { _ = source.File.Close() }()
		mapped, err := mapfile.Map(source.File)
		if err != nil {
			return nil
		}
		defer func() { _ = mapped.Close() }()
		source.Data = mapped.Data
	}
	defer mapfile.Recover(mapfile.Guard(), &err)
	f, err := elffile.Parse(id.Path, source.Data)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(f.Segments, func(s elffile.Segment) bool {
		return s.Type != elf.PT_LOAD || s.Flags&elf.PF_X == 0 || s.FileSize == 0
	})
}
