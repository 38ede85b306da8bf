package index

import (
	"debug/elf"
	"path"
	"slices"

	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/object"
)

// Origin says what an index was made from. It holds nothing of the host that made it.
type Origin struct {
	BuildID string `json:"build_id,omitempty"`
	// Keys holds the other IDs that the binary goes by.
	Keys    []string    `json:"keys,omitempty"`
	Machine elf.Machine `json:"machine"`
	// Binary says that the binary itself was read, and not its debug file alone.
	Binary bool `json:"binary,omitempty"`
	// Symbols, DWARF and Supplement say that a full symbol table, DWARF and the part
	// of it that dwz set aside were at hand.
	Symbols    bool `json:"symbols,omitempty"`
	DWARF      bool `json:"dwarf,omitempty"`
	Supplement bool `json:"supplement,omitempty"`
	// NoLines says that lines and inlined frames were left unread.
	NoLines bool `json:"no_lines,omitempty"`
	// Incomplete says that the binary, its debug file or its supplement was looked
	// for in vain.
	Incomplete bool `json:"incomplete,omitempty"`
	// Missing holds the first files of split DWARF that were not found, as the DWARF
	// names them. Package says that a .dwp file was.
	Missing []string `json:"missing,omitempty"`
	Package bool     `json:"package,omitempty"`

	Offsets  object.Offsets `json:"offsets"`
	Segments []segment      `json:"segments"`
}

// segment is apart from object.Segment, so that no change there alters the format.
type segment struct {
	Addr     uint64 `json:"addr"`
	MemSize  uint64 `json:"mem_size"`
	Offset   uint64 `json:"offset"`
	FileSize uint64 `json:"file_size"`
	Align    uint64 `json:"align"`
	Code     bool   `json:"code,omitempty"`
	Writable bool   `json:"writable,omitempty"`
}

// maxMissing keeps the header small where a build's thousands of .dwo files are absent.
const maxMissing = 64

const packageExt = ".dwp"

func originOf(b *locate.Found, noLines bool) Origin {
	o := Origin{
		BuildID: b.Main.BuildID, Machine: b.Main.Machine, Binary: !b.Main.DebugOnly,
		Symbols: b.Main.HasSymbols || b.Debug != nil && b.Debug.HasSymbols, DWARF: b.DWARF() != nil, Supplement: b.Supplement != nil,
		NoLines: noLines, Incomplete: !b.Final(), Offsets: b.Main.Offsets,
	}
	for _, s := range b.Main.Segments {
		o.Segments = append(o.Segments, segment{s.Addr, s.MemSize, s.Offset, s.FileSize, s.Align, s.Code, s.Writable})
	}
	return o
}

func (o *Origin) layout() object.Layout {
	l := object.Layout{Offsets: o.Offsets}
	for _, s := range o.Segments {
		l.Segments = append(l.Segments, object.Segment{
			Addr: s.Addr, MemSize: s.MemSize, Offset: s.Offset, FileSize: s.FileSize, Align: s.Align, Code: s.Code, Writable: s.Writable,
		})
	}
	return l
}

// Final reports whether no file was lacking.
func (o *Origin) Final() bool { return !o.Incomplete && len(o.Missing) == 0 }

// BetteredBy reports whether an index of found would name more.
func (o *Origin) BetteredBy(found *locate.Found, noLines bool) bool {
	now := originOf(found, noLines)
	if now.rank() != o.rank() || len(o.Missing) == 0 {
		return now.rank() > o.rank()
	}
	wanted := o.Missing
	if !o.Package {
		wanted = append([]string{path.Base(found.Main.Path) + packageExt}, wanted...)
	}
	return slices.ContainsFunc(wanted, func(name string) bool {
		_, err := found.Companion(name)
		return err == nil
	})
}

// rank is higher for the files that name more.
func (o *Origin) rank() (rank int) {
	for _, has := range [...]bool{o.DWARF && !o.NoLines, o.Symbols, o.Supplement, o.Binary} { // the weightiest first
		rank <<= 1
		if has {
			rank++
		}
	}
	return rank
}
