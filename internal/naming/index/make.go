package index

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/symreplay/symreplay/internal/naming"
)

// Make reads all of the binary, and returns its index.
func (m *Maker) Make(ctx context.Context) (data []byte, err error) {
	err = m.WithFullNames(func(f *naming.File) (err error) {
		data, err = m.makeFrom(ctx, f)
		return err
	})
	return data, err
}

func (m *Maker) makeFrom(ctx context.Context, f *naming.File) ([]byte, error) {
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
	data, ok := assemble(about, [numTables][]block{rows.finish(), rows.texts.finish(), rows.notes.finish(), functions.finish()})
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
