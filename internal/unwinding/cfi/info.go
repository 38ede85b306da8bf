package cfi

import (
	"cmp"
	"errors"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/read/cursor"
)

// Info is the call frame information of one file or one piece of JIT code. It
// borrows the file's bytes, reads them on first use, and is safe for concurrent
// use. A nil Info holds nothing.
type Info struct {
	// sources are asked in order, and each is opened only when those before it
	// have no answer: a .debug_frame may have to be inflated.
	sources []func() (*section, error)
	held    atomic.Int64
}

// FromELF returns the information in main's .eh_frame and .debug_frame, and in
// the .debug_frame of its separate debug file, which may be nil.
func FromELF(main, debug *elffile.File) *Info {
	in := &Info{}
	if s := in.ehFrame(main); s != nil {
		in.sources = append(in.sources, func() (*section, error) { return s, nil })
	}
	for _, f := range []*elffile.File{main, debug} {
		if f == nil {
			continue
		}
		if s := f.Section(".debug_frame"); s != nil {
			in.sources = append(in.sources, sync.OnceValues(func() (*section, error) { return in.debugFrame(f, s) }))
			break
		}
	}
	return in
}

// FromEHFrame returns the information in a little-endian .eh_frame that lies at
// addr, for a target whose addresses have addrSize bytes.
func FromEHFrame(data []byte, addr uint64, addrSize int) *Info {
	in := &Info{}
	s := in.newSection(".eh_frame", data, addrSize, false)
	s.eh, s.addr = true, addr
	in.sources = append(in.sources, func() (*section, error) { return s, nil })
	return in
}

func (in *Info) ehFrame(f *elffile.File) *section {
	hdr, hasHeader := findHeader(f)
	var data []byte
	addr := hdr.ehFrame
	if s := f.Section(".eh_frame"); s != nil {
		data, addr = f.At(s.Addr), s.Addr // Of a file cut short, this gives what is left.
		data = data[:min(uint64(len(data)), s.Size)]
	} else if hasHeader {
		data = f.At(addr) // No section table: the terminator is the only end.
	}
	if len(data) == 0 {
		return nil
	}
	s := in.newSection(".eh_frame", data, f.AddrSize, f.BigEndian)
	s.eh, s.addr = true, addr
	s.load = func(addr uint64) (uint64, bool) {
		c := cursor.New("pointer", f.At(addr), f.BigEndian)
		return c.Uint(f.AddrSize), c.Err() == nil
	}
	if hasHeader && hdr.ehFrame == addr {
		s.header = hdr
	}
	return s
}

func (in *Info) debugFrame(f *elffile.File, s *elffile.Section) (*section, error) {
	data, err := f.Data(s)
	if len(data) == 0 {
		return nil, err
	}
	if uint64(len(data)) != s.Size {
		in.held.Add(int64(len(data)))
	}
	return in.newSection(".debug_frame", data, f.AddrSize, f.BigEndian), err
}

// Size returns the heap bytes held for indexes and inflated sections so far.
func (in *Info) Size() int64 {
	if in == nil {
		return 0
	}
	return in.held.Load()
}

// find returns the entry that covers addr. Damage is reported only if nothing
// does, since it may be the reason.
func (in *Info) find(addr uint64, cies *cieCache, out *FDE) (found bool, damage error) {
	if in == nil {
		return false, nil
	}
	for _, open := range in.sources {
		s, err := open()
		if s != nil {
			found, findErr := s.find(addr, cies, out)
			if found {
				return true, nil
			}
			err = cmp.Or(err, findErr)
		}
		if damage == nil {
			damage = err
		}
	}
	return false, damage
}

// Bounds returns the range of the entry that covers addr. It costs a binary
// search; the first call on a section without a search table indexes it.
func (in *Info) Bounds(addr uint64) (start, end uint64, ok bool) {
	var (
		cies cieCache
		fde  FDE
	)
	if ok, _ = in.find(addr, &cies, &fde); !ok {
		return 0, 0, false
	}
	return fde.Start, fde.End, true
}

// Ranges yields the start and end of every readable entry, in file order,
// section by section. Ranges of two sections may overlap.
func (in *Info) Ranges() iter.Seq2[uint64, uint64] {
	return func(yield func(start, end uint64) bool) {
		_ = in.scan(func(f *FDE) bool { return yield(f.Start, f.End) }) // Err reports it.
	}
}

// Err reads every entry's header, and returns the first damage in each section.
func (in *Info) Err() error {
	return in.scan(func(*FDE) bool { return true })
}

func (in *Info) scan(visit func(*FDE) bool) (damage error) {
	if in == nil {
		return nil
	}
	more := true
	for _, open := range in.sources {
		s, err := open()
		if s != nil {
			err = cmp.Or(err, s.scan(func(_ int, f *FDE) bool { more = visit(f); return more }))
		}
		if damage = errors.Join(damage, err); !more {
			break
		}
	}
	return damage
}
