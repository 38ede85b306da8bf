package cfi

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

// section is one .eh_frame or .debug_frame.
type section struct {
	id        uint64 // unique, so that a cache need not keep the section alive
	name      string
	data      []byte
	addr      uint64
	shift     uint64 // is added to the addresses of code
	addrSize  int
	eh        bool
	bigEndian bool
	header    header
	load      func(addr uint64) (uint64, bool)
	held      *atomic.Int64

	bucketsOnce sync.Once
	buckets     buckets

	indexOnce sync.Once
	index     []indexEntry
	indexErr  error
}

type indexEntry struct {
	start uint64
	off   int
}

var lastSectionID atomic.Uint64

func (in *Info) newSection(name string, data []byte, addrSize int, bigEndian bool) *section {
	return &section{id: lastSectionID.Add(1), name: name, data: data, addrSize: addrSize, bigEndian: bigEndian, held: &in.held}
}

// cursor returns a cursor at off that ends at end, and counts from the section's start.
func (s *section) cursor(off, end int) cursor.Cursor {
	c := cursor.New(s.name, s.data[:end], s.bigEndian)
	c.Skip(uint64(off))
	return c
}

func (s *section) find(addr uint64, cies *cieCache, out *FDE) (bool, error) {
	if len(s.header.table) > 0 {
		if found, err := s.findByHeader(addr, cies, out); err == nil {
			return found, nil
		}
		// The damage may be in the search table alone.
	}
	s.indexOnce.Do(s.buildIndex)
	i := sort.Search(len(s.index), func(i int) bool { return s.index[i].start > addr }) - 1
	if i >= 0 && s.readFDE(s.index[i].off, cies, out) == nil && addr < out.End {
		return true, nil
	}
	return false, s.indexErr
}

func (s *section) findByHeader(addr uint64, cies *cieCache, out *FDE) (bool, error) {
	// An empty function, such as one that is only __builtin_unreachable, shares
	// its start with the next, and the linker may sort it last.
	const maxEmpty = 16
	s.bucketsOnce.Do(func() {
		s.buckets = s.header.newBuckets()
		s.held.Add(4 * int64(len(s.buckets.first)))
	})
	last := s.header.search(&s.buckets, addr)
	for i := last; i >= max(0, last-maxEmpty); i-- {
		off := s.header.offset(i)
		if off >= uint64(len(s.data)) {
			return false, fmt.Errorf(".eh_frame_hdr: entry %d points outside .eh_frame", i)
		}
		if err := s.readFDE(int(off), cies, out); err != nil {
			return false, err
		}
		if out.Start != out.End {
			return out.Start <= addr && addr < out.End, nil
		}
	}
	return false, nil
}

func (s *section) buildIndex() {
	s.indexErr = s.scan(func(off int, f *FDE) bool {
		s.index = append(s.index, indexEntry{f.Start, off})
		return true
	})
	slices.SortFunc(s.index, func(a, b indexEntry) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.off, b.off))
	})
	s.held.Add(int64(cap(s.index)) * int64(unsafe.Sizeof(indexEntry{})))
}

// scan visits every FDE that describes code. It steps over damaged entries as
// long as their lengths hold, and returns the first damage.
func (s *section) scan(visit func(off int, f *FDE) bool) (damage error) {
	var (
		cies cieCache
		fde  FDE
	)
	for off := 0; off < len(s.data); {
		c := s.cursor(off, len(s.data))
		e := s.readEntry(&c)
		switch {
		case c.Err() != nil:
			return cmp.Or(damage, c.Err())
		case e.kind == terminator && s.eh:
			return damage
		case e.kind == fdeEntry:
			if err := s.readFDE(off, &cies, &fde); err != nil {
				damage = cmp.Or(damage, err)
			} else if s.describesCode(&fde) && !visit(off, &fde) {
				return damage
			}
		}
		off = e.end
	}
	return damage
}

// describesCode is false for empty entries, and for those that a linker leaves
// in .debug_frame, at address 0 or -1, when it drops their function.
func (s *section) describesCode(f *FDE) bool {
	return f.Start < f.End && (s.eh || f.Start != s.shift)
}
