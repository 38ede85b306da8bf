package perffile

import (
	"errors"
	"fmt"
	"io"

	"github.com/symreplay/symreplay/internal/read/input"
)

const (
	// largeSample is the size from which a sample in a file is left there while it
	// waits for its turn: a second read costs less than the memory would. In a
	// mapped file all are.
	largeSample = 2048
	// samplePrefix holds a sample's ID and time, wherever they lie.
	samplePrefix = 48
)

// damage is a fault in the recording after which no record can be found.
type damage struct{ error }

// scan returns the next record in the order of the file, uncompressed. Its body
// is valid until the next call.
func (r *Reader) scan(p *part) (raw, error) {
	for {
		if p.zstd != nil {
			if rec, ok, err := r.scanCompressed(p); ok || err != nil {
				return rec, err
			}
		}
		rec, err := r.scanPlain(p)
		if err != nil {
			return raw{}, p.explain(rec.offset, err)
		}
		if rec.typ != typeCompressed && rec.typ != typeCompressed2 {
			return rec, nil
		}
		piece := rec.body
		if rec.typ == typeCompressed2 {
			c := r.cursor("compressed record", rec.body)
			piece = c.Bytes(c.U64())
			if c.Err() != nil {
				return raw{}, damage{fmt.Errorf("at offset %#x: %w", rec.offset, c.Err())}
			}
		}
		if p.zstd == nil {
			p.zstd = newDecompressor()
		}
		p.zstd.feed(piece, rec.offset)
	}
}

// explain turns the end of the input into damage, if it came too early.
func (p *part) explain(offset int64, err error) error {
	if err != io.ErrUnexpectedEOF && input.Damaged(err) {
		return damage{fmt.Errorf("at offset %#x: %w", offset, err)}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || err == io.EOF && p.zstd != nil && p.zstd.midRecord() {
		return damage{fmt.Errorf("cut short inside the record at offset %#x", offset)}
	}
	return err
}

func (r *Reader) parseRecordHeader(header []byte, offset int64) (raw, error) {
	rec := raw{
		typ:    Type(r.order.Uint32(header)),
		misc:   r.order.Uint16(header[4:]),
		size:   int(r.order.Uint16(header[6:])) - recordHeaderSize,
		offset: offset,
	}
	if rec.size < 0 {
		return rec, damage{fmt.Errorf("damaged record at offset %#x: its size is %d", offset, rec.size+recordHeaderSize)}
	}
	return rec, nil
}

func (r *Reader) scanPlain(p *part) (raw, error) {
	header, err := p.src.peek(recordHeaderSize)
	if err != nil {
		return raw{offset: p.src.offset}, err
	}
	rec, err := r.parseRecordHeader(header, p.src.offset)
	if err != nil {
		return rec, err
	}
	if p.mapping != nil {
		p.mapping.touch(rec.offset, int64(recordHeaderSize+rec.size))
	}
	need := rec.size
	if rec.typ == TypeSample && (p.mapping != nil || p.src.file != nil && rec.size >= largeSample) {
		need = min(samplePrefix, need)
	}
	data, err := p.src.peek(recordHeaderSize + need)
	if err != nil {
		return rec, err
	}
	rec.body = data[recordHeaderSize:]
	if err := p.src.skip(int64(recordHeaderSize + rec.size)); err != nil {
		return rec, err
	}
	return rec, p.src.skip(r.appendixSize(rec))
}

// appendixSize is the size of the data that follows a record without being
// counted in it.
func (r *Reader) appendixSize(rec raw) int64 {
	switch {
	case rec.typ == typeAuxtrace && rec.size >= 8:
		return int64(r.order.Uint64(rec.body))
	case rec.typ == typeTracingData && rec.size >= 4 && rec.size <= 8: // simpleperf has put the data inside
		return int64(r.order.Uint32(rec.body))
	case rec.typ > typeSimpleperf && rec.typ <= lastSimpleperf: // misc is the size's upper half
		return int64(rec.misc) << 16
	}
	return 0
}

func (r *Reader) scanCompressed(p *part) (rec raw, ok bool, err error) {
	data, err := p.zstd.peek(recordHeaderSize)
	if data != nil {
		rec, err = r.parseRecordHeader(data, p.zstd.offset)
		if err == nil {
			data, err = p.zstd.peek(recordHeaderSize + rec.size)
		}
	}
	if err != nil {
		return raw{}, false, damage{err}
	}
	if data == nil {
		return raw{}, false, nil
	}
	p.zstd.pos += len(data)
	rec.body = data[recordHeaderSize:]
	return rec, true, nil
}
