package perfmap

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/codemap"
	"github.com/symreplay/symreplay/internal/read/cursor"
	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/internal/read/tail"
	"github.com/symreplay/symreplay/internal/runtimes/jvmlog"
)

// Dump is the history that a jitdump tells. Set its options, then call Read or
// Follow, once; or ReadJVMLog or FollowJVMLog. It is safe for concurrent use, and must not be copied.
//
// It holds names, line tables and unwinding data. Instructions stay in the file
// until Bytes asks for them.
type Dump struct {
	// Warn, if set, is called for a file that is cut short or has damaged records.
	Warn func(error)
	// NoLines leaves line tables unread.
	NoLines bool
	// Clock, if set, is asked how to turn the times of a dump with this header
	// into the caller's. If it returns nil, the dump is read like a perf map, for
	// its order alone. Without a Clock, times are used as written.
	Clock func(Header) func(written uint64) Time
	// Reopen, if set, opens the file that Read was given once more. A Dump can then
	// do without a descriptor when very many are open.
	Reopen func() (*os.File, error)

	writer  sync.Mutex // guards the next five
	file    *io.SectionReader
	reopen  func() (*os.File, error) // for when file is closed
	close   func() error
	decoder *decoder
	replay  replay

	header  atomic.Pointer[Header]
	codes   codemap.Map[*Code]
	untimed atomic.Pointer[untimedDump]
	skipped atomic.Int64
	until   atomic.Uint64
}

// An untimedDump has a line for each load and move.
type untimedDump struct {
	mu    sync.RWMutex
	lines Map
	codes []*Code // for each line
}

// Read reads a whole jitdump, of either byte order, gzipped or not. Damaged
// records are skipped and counted, and a file that is cut short gives what came
// before the cut; both are reported to Warn. The Dump takes over f, also after an
// error, and closes it by Close at the latest.
func (d *Dump) Read(f *os.File) error {
	d.writer.Lock()
	defer d.writer.Unlock()
	d.close = f.Close
	stream, err := input.New(f.Name(), f)
	if err != nil {
		return err
	}
	d.close = func() error { return errors.Join(stream.Close(), f.Close()) }
	if head := stream.Head(); len(head) >= 4 && input.Describe(head) != input.Jitdump {
		return input.WrongKind(f.Name(), input.Jitdump, head)
	}
	plain, damage, err := stream.Seekable()
	if err != nil {
		return err
	}
	info, err := plain.Stat()
	if err != nil {
		return err
	}
	// V8 buffers its dump, so that of a process which was killed early is empty.
	short, err := d.readOn(f.Name(), io.NewSectionReader(plain, 0, info.Size()))
	if damage != nil {
		short = damage
	}
	if err != nil {
		return err
	}
	if errors.Is(short, errHeaderCut) {
		d.warn(fmt.Errorf("%w, so it names no code", short))
	} else if short != nil {
		d.warn(fmt.Errorf("%w; the records before are used", short))
	}
	if short != nil {
		d.cutAt(d.replay.latest)
	}
	d.spareDescriptor(stream.File != nil)
	return nil
}

// maxInMemory is the most of a gzipped dump that is kept in memory to spare its
// temporary file's descriptor.
const maxInMemory = 4 << 20

// spareDescriptor closes the file if many are open, and Bytes can do without it.
func (d *Dump) spareDescriptor(plain bool) {
	closeFile := d.close
	switch {
	case d.file == nil: // it has no header
	case tail.Hold():
		d.close = func() error { tail.Release(); return closeFile() }
		return
	case plain && d.Reopen != nil:
		d.reopen = d.Reopen
	case d.file.Size() <= maxInMemory:
		data, _ := io.ReadAll(d.file) // Bytes reports what is missing
		d.file = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	default:
		return
	}
	d.close = nil
	_ = closeFile() // it was only read
}

// readOn reads the records that file has beyond those already read. If it stops
// before the end, short says why.
func (d *Dump) readOn(name string, file *io.SectionReader) (short, err error) {
	if d.decoder == nil {
		header, records, err := readHeader(name, file)
		if errors.Is(err, errHeaderCut) {
			return err, nil
		} else if err != nil {
			return nil, err
		}
		d.decoder = &decoder{
			name: name, header: header, noLines: d.NoLines, offset: records,
			lines: map[uint64][]Line{}, files: map[string]string{},
		}
		d.begin(name, header)
	}
	d.file = file
	events, short, err := d.decoder.decode(file)
	err = errors.Join(err, d.apply(events))
	d.skipped.Add(d.decoder.skipped)
	if bad := d.decoder.firstBad; bad != nil {
		d.warn(fmt.Errorf("%s: skipped %d of its records; %w", name, d.decoder.skipped, bad))
	}
	d.decoder.skipped, d.decoder.firstBad = 0, nil
	return short, err
}

func (d *Dump) warn(err error) {
	if d.Warn != nil {
		d.Warn(err)
	}
}

// Header returns the dump's header, or the zero Header if it has none yet.
func (d *Dump) Header() Header {
	if h := d.header.Load(); h != nil {
		return *h
	}
	return Header{}
}

// Skipped returns the number of records that were damaged or of an unknown type.
func (d *Dump) Skipped() int64 { return d.skipped.Load() }

// Until returns the time of the last record of a file that was cut short, or 1 if
// that has none. Later, other code may have taken the place of what Lookup gives.
// It is zero for a file that is whole, or followed.
func (d *Dump) Until() Time { return Time(d.until.Load()) }

// Lookup returns the code that was at an address at time t; zero means the latest
// state. It costs what codemap's does, and a sure name allocates nothing.
func (d *Dump) Lookup(addr uint64, t Time) (Match, bool) {
	if u := d.untimed.Load(); u != nil {
		u.mu.RLock()
		defer u.mu.RUnlock()
		match, line := u.lines.lookup(addr, 0, true)
		if line >= 0 {
			match.Code = u.codes[line]
			match.Unknown = match.Code == nil
		}
		return match, line >= 0
	}
	code, ok := d.codes.Lookup(addr, t)
	if !ok {
		return Match{}, false
	}
	match := Match{Entry: Entry{code.Start, code.Size, code.Value.Name}, Inferred: code.Inferred, Unknown: code.Unknown}
	if !code.Unknown {
		match.Code = code.Value
	}
	// A JVM's method counts from the earliest moment that its stamp allows.
	if t != 0 && t-code.Born < Time(2*jvmlog.Precision) && code.Born > 1 && !d.Header().Began.IsZero() {
		if old, ok := d.codes.Lookup(addr, code.Born-1); ok && old.Value.Name != match.Name {
			match.Ambiguous, match.Candidates = true, []string{old.Value.Name}
		}
	}
	return match, true
}

// History returns every place of the code that was at an address at time t,
// oldest first. It is nil if there was none, or if the dump was read without
// times.
func (d *Dump) History(addr uint64, t Time) []codemap.Code[*Code] { return d.codes.History(addr, t) }

// Histories yields the History of each piece of code, from a copy. In a dump that
// was read without times, each load and move is a piece of its own, for all time.
func (d *Dump) Histories() iter.Seq[[]codemap.Code[*Code]] {
	u := d.untimed.Load()
	if u == nil {
		return d.codes.Histories()
	}
	u.mu.RLock()
	defer u.mu.RUnlock()
	all := make([][]codemap.Code[*Code], len(u.codes))
	for line, code := range u.codes {
		e := u.lines.lines.At(uint32(line))
		all[line] = []codemap.Code[*Code]{{Start: e.Start, Size: e.Size, Died: codemap.Forever, Value: code, Unknown: code == nil}}
	}
	return slices.Values(all)
}

// Held reports whether the dump has code at an address at any time.
func (d *Dump) Held(addr uint64) bool {
	if d.untimed.Load() == nil {
		return d.codes.Held(addr)
	}
	_, ok := d.Lookup(addr, 0)
	return ok
}

// Bytes reads the instructions of code from the file, into a new slice. It
// returns nil if the runtime left them out or wrote zeros, as Julia does, and an
// error if the file has been closed or no longer has them.
func (d *Dump) Bytes(code *Code) ([]byte, error) {
	d.writer.Lock()
	defer d.writer.Unlock()
	if code.bytesAt == 0 {
		return nil, nil
	}
	if d.file == nil {
		return nil, fs.ErrClosed
	}
	if code.size > maxTable {
		return nil, fmt.Errorf("%s exceeds the limit on instructions read, %d MiB", code.Name, maxTable>>20)
	}
	record := make([]byte, uint64(code.bytesAt)+code.size)
	err := d.readAt(record, code.recordAt)
	c := cursor.New("record", record, d.Header().bigEndian)
	c.Skip(8)
	if err == nil && c.U64() != code.recordTime {
		err = errors.New("the jitdump has been rewritten")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the instructions of %s: %w", code.Name, err)
	}
	if text := record[code.bytesAt:]; len(bytes.TrimLeft(text, "\x00")) > 0 {
		return text, nil
	}
	return nil, nil
}

func (d *Dump) readAt(p []byte, offset int64) error {
	_, err := d.file.ReadAt(p, offset)
	if !errors.Is(err, fs.ErrClosed) || d.reopen == nil {
		return err
	}
	f, err := d.reopen()
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.ReadAt(p, offset)
	return err
}

// Forget drops the code that was gone by the given time, as codemap's does. A
// followed dump whose times are of no use goes by when its records were read.
func (d *Dump) Forget(before Time) {
	d.writer.Lock()
	defer d.writer.Unlock()
	if u := d.untimed.Load(); u != nil {
		u.forget(before, d.replay.byIndex)
		return
	}
	d.codes.Forget(before)
	for index, last := range d.replay.byIndex {
		if code, ok := d.codes.Lookup(last.addr, max(last.time, before)); !ok || code.Value != last.code {
			delete(d.replay.byIndex, index)
		}
	}
}

func (u *untimedDump) forget(before Time, byIndex map[uint64]place) {
	u.mu.Lock()
	defer u.mu.Unlock()
	left := u.lines.forget(before)
	if left == nil {
		return
	}
	codes, alive := make([]*Code, len(left)), map[*Code]bool{}
	for i, line := range left {
		codes[i] = u.codes[line]
		alive[codes[i]] = true
	}
	u.codes = codes
	maps.DeleteFunc(byIndex, func(_ uint64, last place) bool { return !alive[last.code] })
}

// Close closes the file that Read was given. Lookups still work afterwards.
func (d *Dump) Close() error {
	d.writer.Lock()
	defer d.writer.Unlock()
	release := d.close
	d.file, d.close = nil, nil
	if release == nil {
		return nil
	}
	return release()
}
