package index

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"path"
	"slices"
	"sync"

	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/naming"
	"github.com/symreplay/symreplay/internal/object"
)

// A Maker is a naming.File that can make its index. It keeps track of the files that
// the DWARF asks for in vain, so that the index can be made again when they arrive.
type Maker struct {
	*naming.File

	mu     sync.Mutex
	origin Origin
}

// NewMaker is naming.New. It takes over found even if it fails.
func NewMaker(found *locate.Found, c naming.Config) (m *Maker, err error) {
	m = &Maker{origin: originOf(found, c.NoLines)}
	if find := found.Find; find != nil {
		found.Find = func(name string) (*object.Object, error) {
			o, err := find(name)
			m.noteSearch(name, err == nil)
			return o, err
		}
	}
	m.File, err = naming.New(found.Binary, c)
	return m, err
}

func (m *Maker) noteSearch(name string, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case path.Ext(name) == packageExt:
		// Its name is that of the binary on this host, and it is only a second way
		// to the same units.
		m.origin.Package = m.origin.Package || found
	case !found:
		m.origin.Missing = append(m.origin.Missing, name)
	}
}

func (m *Maker) encodeOrigin() ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	slices.Sort(m.origin.Missing)
	m.origin.Missing = slices.Compact(m.origin.Missing)
	origin := m.origin
	origin.Missing = origin.Missing[:min(len(origin.Missing), maxMissing)]
	return json.Marshal(origin)
}

// Make reads all of the binary, and returns its index.
func (m *Maker) Make(ctx context.Context) ([]byte, error) {
	f := m.File
	rows := newRowWriter(f.Binary)
	if err := f.Answers(ctx, rows.add); err != nil {
		return nil, err
	}
	list, err := f.Functions()
	if err != nil {
		return nil, err
	}
	var functions recordWriter
	for _, fn := range list {
		functions.add([]uint64{fn.Start, fn.End - fn.Start}, fn.Symbol, fn.Shown)
	}
	about, err := m.encodeOrigin()
	if err != nil {
		return nil, err
	}
	data, ok := assemble(about, [numTables][]block{rows.finish(), rows.texts.finish(), functions.finish()})
	if !ok {
		return nil, fmt.Errorf("%s: its index would pass the limit of 2 GiB", f.Binary.Main.Name)
	}
	return data, nil
}

// A block is ready but for its checksum.
type block struct {
	first uint64
	body  []byte
}

func newBlock(first, last uint64, parts ...[]byte) block {
	size := 2 * binary.MaxVarintLen64
	for _, part := range parts {
		size += len(part)
	}
	body := appendNumbers(make([]byte, 0, size), first, last-first)
	for _, part := range parts {
		body = append(body, part...)
	}
	return block{first, body}
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

// assemble fails if a 32-bit host could not map the result.
func assemble(origin []byte, tables [numTables][]block) (data []byte, ok bool) {
	size, seed := int64(headerSize+len(origin)), checksum(0, origin)
	for _, blocks := range tables {
		for _, b := range blocks {
			size, seed = size+entrySize+4+int64(len(b.body)), checksum(seed, b.body)
		}
	}
	if size > math.MaxInt32 {
		return nil, false
	}
	data = append(make([]byte, headerSize, size), origin...)
	for t, blocks := range tables {
		le.PutUint32(data[atTables+8*t:], uint32(len(data)))
		le.PutUint32(data[atTables+8*t+4:], uint32(len(blocks)))
		at := len(data) + entrySize*len(blocks)
		for _, b := range blocks {
			data = le.AppendUint32(le.AppendUint32(le.AppendUint64(data, b.first), uint32(at)), uint32(4+len(b.body)))
			at += 4 + len(b.body)
		}
		for _, b := range blocks {
			data = append(le.AppendUint32(data, checksum(seed+uint32(t), b.body)), b.body...)
		}
	}
	copy(data, Magic)
	le.PutUint32(data[atVersion:], version)
	le.PutUint32(data[atSize:], uint32(size))
	le.PutUint32(data[atSeed:], seed)
	le.PutUint32(data[atOriginSize:], uint32(len(origin)))
	le.PutUint32(data[atChecksum:], checksum(0, data[atSize:headerSize+len(origin)]))
	return data, true
}
