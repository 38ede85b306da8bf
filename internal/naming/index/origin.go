package index

import (
	"debug/elf"
	"slices"

	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/object"
)

// Origin says what an index was made from. It holds nothing of the host that made it.
type Origin struct {
	BuildID string `json:"build_id,omitempty"`
	// Keys holds the ID under which it was asked for, if that is another.
	Keys     []string    `json:"keys,omitempty"`
	Machine  elf.Machine `json:"machine"`
	AddrSize int         `json:"addr_size"`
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
	// Code is the parts of the file that hold code.
	Code []segment `json:"code"`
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
	main := b.Main
	return Origin{
		BuildID: main.BuildID, Machine: main.Machine, AddrSize: main.AddrSize, Binary: !main.DebugOnly,
		Symbols: main.HasSymbols || b.Debug != nil && b.Debug.HasSymbols, DWARF: b.DWARF() != nil, Supplement: b.Supplement != nil,
		NoLines: noLines, Incomplete: b.Lacking() || main.DebugOnly,
		Offsets: main.Offsets, Segments: stored(main.Segments, main.Base), Code: stored(main.CodeParts(), main.Base),
	}
}

// stored gives the offsets of the binary by itself, outside any archive.
func stored(segments []object.Segment, base uint64) (list []segment) {
	for _, s := range segments {
		list = append(list, segment{s.Addr, s.MemSize, s.Offset - base, s.FileSize, s.Align, s.Code, s.Writable})
	}
	return list
}

func loaded(segments []segment) (list []object.Segment) {
	for _, s := range segments {
		list = append(list, object.Segment{
			Addr: s.Addr, MemSize: s.MemSize, Offset: s.Offset, FileSize: s.FileSize, Align: s.Align, Code: s.Code, Writable: s.Writable,
		})
	}
	return list
}

// sameAddresses reports whether two copies of a build have their code at the same
// addresses, which prelink and patchelf can change.
func sameAddresses(a, b []segment) bool {
	code := func(list []segment) []segment {
		return slices.DeleteFunc(slices.Clone(list), func(s segment) bool { return !s.Code })
	}
	return slices.EqualFunc(code(a), code(b), func(a, b segment) bool { return a.Addr == b.Addr && a.MemSize == b.MemSize })
}

// Final reports whether no file was lacking.
func (o *Origin) Final() bool { return !o.Incomplete && len(o.Missing) == 0 }

// Betters reports whether o's files name more than other's.
func (o *Origin) Betters(other *Origin) bool {
	return o.rank() > other.rank() || o.rank() == other.rank() && len(o.Missing) < len(other.Missing)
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
