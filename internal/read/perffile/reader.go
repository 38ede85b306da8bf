package perffile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/symreplay/symreplay/internal/read/cursor"
	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// sniffSize is enough to say what another kind of file seems to be.
const sniffSize = 4096

// Reader reads one recording. It is for one goroutine at a time.
type Reader struct {
	Info
	// Skipped counts the records that were damaged or of an unknown type.
	Skipped int64
	// Late counts the records that came too late to be put in time order.
	Late int64

	name      string
	warn      func(error)
	order     binary.ByteOrder
	eventByID map[uint64]uint16
	deferred  map[uint64][]uint64
	lost      losses
	counts    counts

	src     *source
	mapping *mapping // nil if the input is read
	zstd    *decompressor
	queue   queue
	// cut is what the header already shows to be missing.
	cut error
	// inFolder says that the file is one of a folder, and sampled that it has samples.
	inFolder, sampled bool
	// end is what Next returns once the queue is empty.
	end       error
	delivered uint64
	large     []byte
	record    Record
}

func newReader(name string, head []byte, warn func(error)) (r *Reader, pipe bool, err error) {
	r = &Reader{
		Info: Info{BuildIDs: map[string]string{}, OtherBuildIDs: map[string][]string{}}, name: name, warn: warn, order: binary.LittleEndian,
		eventByID: map[uint64]uint16{}, deferred: map[uint64][]uint64{}, queue: queue{limit: maxQueued},
	}
	switch r.BigEndian, pipe, err = parseMagic(head); {
	case err == errOtherKind:
		return nil, false, input.WrongKind(name, input.PerfData, head)
	case err != nil:
		return nil, false, fmt.Errorf("%s: %w", name, err)
	case r.BigEndian:
		r.order = binary.BigEndian
	}
	return r, pipe, nil
}

// Open reads a recording of either mode from a file of the given size. Damage
// that leaves some of it readable goes to warn.
func Open(name string, f io.ReaderAt, size int64, warn func(error)) (*Reader, error) {
	head := make([]byte, min(size, sniffSize))
	if n, err := f.ReadAt(head, 0); n < len(head) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r, pipe, err := newReader(name, head, warn)
	if err != nil {
		return nil, err
	}
	if pipe {
		r.src = newFileSource(f, pipeHeaderSize, size)
	} else if err := r.openFile(file{f, size}); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if r.mapping = mapInput(f, size); r.mapping != nil {
		r.src.window = r.mapping.Data[r.src.offset:r.src.end]
	}
	return r, nil
}

// OpenStream is Open for input that cannot be sought in, which must be in pipe
// mode: see NeedsSeeking. It reads no further ahead than ordering takes.
func OpenStream(name string, stream io.Reader, warn func(error)) (*Reader, error) {
	src := newStreamSource(stream)
	if _, err := src.peek(pipeHeaderSize); err != nil && err != io.EOF && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r, pipe, err := newReader(name, src.window, warn)
	if err != nil {
		return nil, err
	}
	if !pipe {
		return nil, fmt.Errorf("%s: a recording in file mode cannot be read as a stream", name)
	}
	r.src = src
	return r, src.skip(pipeHeaderSize)
}

// Offset returns how far into the input the Reader is.
func (r *Reader) Offset() int64 { return r.src.offset }

// Close releases the decompressor and the mapping. It does not close the input.
func (r *Reader) Close() {
	if r.zstd != nil {
		r.zstd.stop()
	}
	if r.mapping != nil {
		_ = r.mapping.Close() // it was only read
	}
}

// Next returns the next record in time order, which is valid until the next
// call, or io.EOF after the last. A recording that is cut short or damaged ends
// with a warning and io.EOF. A sample's Stack may lie in a mapping of the file,
// so read it under mapfile.Guard.
func (r *Reader) Next(ctx context.Context) (*Record, error) {
	rec, err := r.next(ctx)
	return rec, r.checkFault(err)
}

// checkFault ends the recording if the file was truncated under its mapping.
func (r *Reader) checkFault(err error) error {
	if err != mapfile.ErrFault {
		return err
	}
	r.queue, r.counts, r.end = queue{}, counts{}, fmt.Errorf("%s: %w", r.name, err)
	return r.end
}

func (r *Reader) next(ctx context.Context) (_ *Record, err error) {
	defer mapfile.Recover(mapfile.Guard(), &err)
	for {
		if r.counts.next(r) {
			return &r.record, nil
		}
		e, body, ok := r.queue.pop()
		if !ok {
			if err := r.refill(ctx); err != nil {
				return nil, err
			}
			continue
		}
		if e.chunk == inFile {
			if body, err = r.reread(e); err != nil {
				return nil, fmt.Errorf("%s: reading the record at offset %#x: %w", r.name, e.offset, err)
			}
		}
		if Type(e.typ) == typeDeferredChain {
			delete(r.deferred, r.order.Uint64(body))
		} else if err := r.decode(e, body); err != nil {
			r.counts.pending = nil
			r.skip(Type(e.typ), e.offset, err)
		} else if len(r.counts.pending) == 0 {
			return &r.record, nil
		}
	}
}

// Prefetch reads as far as the first call of Next would, by when Info has all that
// perf writes ahead of the samples. Next reports any error that it meets.
func (r *Reader) Prefetch(ctx context.Context) {
	var fault error
	defer func() { _ = r.checkFault(fault) }()
	defer mapfile.Recover(mapfile.Guard(), &fault)
	_ = r.refill(ctx)
}

// refill reads on until the queue releases a record or the input ends.
func (r *Reader) refill(ctx context.Context) error {
	if r.end != nil {
		return r.end
	}
	for n := 0; r.queue.head >= r.queue.ready; n++ {
		if n%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		rec, err := r.scan()
		if err != nil {
			r.finish(err)
			break
		}
		if err := r.admit(rec); err != nil {
			r.skip(rec.typ, rec.offset, err)
		}
	}
	return nil
}

// finish notes why the input ended, and warns at most once.
func (r *Reader) finish(err error) {
	r.queue.flush()
	r.end = io.EOF
	fault := r.cut
	if d, ok := errors.AsType[damage](err); ok {
		// A cut that the header showed explains a last record that is incomplete.
		if fault == nil || r.src.end-r.src.offset >= windowSize {
			fault = d.error
		}
	} else if err != io.EOF {
		r.end = fmt.Errorf("%s: at offset %#x: %w", r.name, r.src.offset, err)
	}
	if r.inFolder && !r.sampled && r.end == io.EOF {
		r.end = fmt.Errorf("%s: the samples of perf record --threads lie in other files, which are not read: record without it", r.name)
	}
	if fault != nil {
		r.warn(fmt.Errorf("%s: %w; all that comes before was read", r.name, fault))
	}
}

func (r *Reader) skip(typ Type, offset int64, cause error) {
	if r.Skipped++; r.Skipped == 1 {
		r.warn(fmt.Errorf("%s: skipped the record of type %d at offset %#x (any more are only counted): %w", r.name, typ, offset, cause))
	}
}

func (r *Reader) reread(e entry) ([]byte, error) {
	if m := r.mapping; m != nil {
		return m.body(e), nil
	}
	if r.large == nil {
		r.large = make([]byte, windowSize)
	}
	body := r.large[:e.size]
	if n, err := r.src.file.ReadAt(body, e.offset+recordHeaderSize); n < len(body) {
		if err == io.EOF {
			err = errors.New("the file has shrunk")
		}
		return nil, err
	}
	return body, nil
}

func (r *Reader) decode(e entry, body []byte) error {
	rec, event := &r.record, r.Events[e.event]
	rec.Type, rec.Mode, rec.Time, rec.PID, rec.TID = Type(e.typ), Mode(e.misc&miscModeMask), 0, 0, 0
	if e.timed && e.key != 0 {
		rec.Time = e.key
		if e.key < r.delivered {
			r.Late++
		}
		r.delivered = max(r.delivered, e.key)
	}
	c := r.cursor("record", body)
	switch rec.Type {
	case TypeSample:
		r.decodeSample(&c, event, rec)
	case TypeMmap, TypeMmap2:
		decodeMmap(&c, e.misc, rec)
	case TypeComm:
		decodeComm(&c, e.misc, rec)
	case TypeFork, TypeExit:
		if decodeFork(&c, e.misc, rec); rec.Type == TypeExit {
			delete(r.counts.last, rec.TID)
		}
	case TypeKsymbol:
		decodeKsymbol(&c, rec)
	}
	return c.Err()
}

func (r *Reader) cursor(name string, data []byte) cursor.Cursor {
	return cursor.New(name, data, r.BigEndian)
}
