package perffile

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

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
	// Chainless counts the samples whose deferred user chain never came.
	Chainless int64
	// SkipSamples is for a quick look through the other records.
	SkipSamples bool
	// OnKernelSample, unless it is nil, is called once when the first sample in the kernel
	// is met. That can be long before its turn comes.
	OnKernelSample func()

	name      string
	version   string // of perf
	warn      func(error)
	order     binary.ByteOrder
	eventByID map[uint64]uint16
	deferred  deferredChains
	// processOf has each thread's process, if there are off-CPU samples.
	processOf map[int32]int32
	pieces    []byte // of a record that simpleperf has split
	lost      losses
	runs      runs
	counts    counts

	input   file // zero for a stream
	parts   []*part
	current *part // the one being read
	// merged says that the parts are read side by side, and not one after the other.
	merged  bool
	scanned int64
	queue   queue
	warned  bool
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
		eventByID: map[uint64]uint16{}, queue: queue{limit: maxQueued},
		deferred: deferredChains{near: map[uint64]deferredChain{}, execs: map[int32]uint64{}},
	}
	r.BigEndian, pipe, err = parseMagic(head)
	switch {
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
// that leaves some of it readable goes to warn. If f is the *os.File FolderHead of
// perf record --threads, the files beside it are read too.
func Open(name string, f io.ReaderAt, size int64, warn func(error)) (*Reader, error) {
	head := make([]byte, min(size, sniffSize))
	if n, err := f.ReadAt(head, 0); n < len(head) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r, pipe, err := newReader(name, head, warn)
	if err != nil {
		return nil, err
	}
	r.input = file{f, size}
	if pipe {
		r.addPart(name, newFileSource(f, pipeHeaderSize, size))
	} else if err := r.openFile(r.input); err != nil {
		r.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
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
	r.addPart(name, src)
	return r, src.skip(pipeHeaderSize)
}

// Progress returns how many bytes of a file's records have been read, and how many
// there are.
func (r *Reader) Progress() (done, total int64) {
	for _, p := range r.parts {
		done, total = done+p.src.offset, total+p.src.end
	}
	return done, total
}

// Close releases what the Reader opened. It does not close the input.
func (r *Reader) Close() {
	for _, p := range r.parts {
		p.close()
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
			body, err = r.reread(e)
			if err != nil {
				return nil, fmt.Errorf("%s: reading the record at offset %#x: %w", r.parts[e.part].name, e.offset, err)
			}
		}
		if Type(e.typ) == typeDeferredChain {
			delete(r.deferred.near, r.order.Uint64(body))
			continue
		}
		if Type(e.typ) == TypeLost {
			r.record.Type, r.record.Mode, r.record.PID, r.record.TID = TypeLost, ModeUnknown, 0, 0
			r.record.Time, r.record.LostUntil = 0, r.order.Uint64(body)
			if e.timed {
				r.record.Time = e.key
			}
			return &r.record, nil
		}
		if err := r.decode(e, body); err != nil {
			r.counts.pending = nil
			r.skip(r.parts[e.part], Type(e.typ), e.offset, err)
			continue
		}
		r.record.Sample.StackLasts = e.chunk == inFile && r.parts[e.part].mapping != nil
		if r.record.Type == TypeSample && r.record.Sample.Deferred {
			r.joinDeferred(ctx)
		}
		if len(r.counts.pending) == 0 {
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
	for n := 0; !r.queue.release(); n++ {
		if r.end != nil {
			return r.end
		}
		if n%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		r.readRecord()
	}
	return nil
}

// readRecord takes in one more record, or finds that the input has ended.
func (r *Reader) readRecord() {
	rec, ok := r.scanNext()
	if !ok {
		r.finish()
	} else if err := r.admit(rec); err != nil {
		r.skip(r.current, rec.typ, rec.offset, err)
	}
}

// scanNext returns a record of the part whose turn it is.
func (r *Reader) scanNext() (raw, bool) {
	for p := r.nextPart(); p != nil && r.end == nil; p = r.nextPart() {
		rec, err := r.scan(p)
		if err == nil {
			r.scanned++
			return rec, true
		}
		r.endPart(p, err)
	}
	return raw{}, false
}

// endPart notes why a part ended.
func (r *Reader) endPart(p *part, err error) {
	p.ended = true
	d, damaged := errors.AsType[damage](err)
	switch {
	case !damaged && err != io.EOF:
		r.end = fmt.Errorf("%s: at offset %#x: %w", p.name, p.src.offset, err)
	// A cut that the header showed explains a last record that is incomplete.
	case damaged && (r.cut == nil || p.src.end-p.src.offset >= windowSize):
		r.report(fmt.Errorf("%s: %w; all that comes before was read", p.name, d.error))
	}
}

func (r *Reader) finish() {
	r.endRound()
	r.queue.allow(math.MaxUint64)
	if r.inFolder && !r.merged && !r.sampled && r.end == nil {
		r.end = fmt.Errorf("%s: the samples of perf record --threads lie in the files data.N beside it: give their folder", r.name)
	}
	r.end = cmp.Or(r.end, io.EOF)
	if r.cut != nil && !r.warned {
		r.report(fmt.Errorf("%s: %w; all that comes before was read", r.name, r.cut))
	}
}

// report warns of a part that is not whole. A full disk cuts them all, so only the
// first is named, and the others are counted as skipped.
func (r *Reader) report(fault error) {
	if r.warned {
		r.Skipped++
		return
	}
	r.warned = true
	r.warn(fault)
}

func (r *Reader) skip(p *part, typ Type, offset int64, cause error) {
	r.Skipped++
	if r.Skipped == 1 {
		r.warn(fmt.Errorf("%s: skipped the record of type %d at offset %#x (any more are only counted): %w", p.name, typ, offset, cause))
	}
}

func (r *Reader) reread(e entry) ([]byte, error) {
	p := r.parts[e.part]
	if p.mapping != nil {
		return p.mapping.body(e), nil
	}
	if r.large == nil {
		r.large = make([]byte, windowSize)
	}
	body := r.large[:e.size]
	if n, err := p.src.file.ReadAt(body, e.offset+recordHeaderSize); n < len(body) {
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
		r.noteThread(rec)
	case TypeFork:
		decodeFork(&c, e.misc, rec)
		r.noteThread(rec)
	case TypeExit:
		decodeFork(&c, e.misc, rec)
		delete(r.counts.last, rec.TID)
		delete(r.deferred.execs, rec.TID)
	case TypeKsymbol:
		decodeKsymbol(&c, rec)
	}
	return c.Err()
}

func (r *Reader) cursor(name string, data []byte) cursor.Cursor {
	return cursor.New(name, data, r.BigEndian)
}
