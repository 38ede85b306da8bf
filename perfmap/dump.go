package perfmap

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/codemap"
	"github.com/symreplay/symreplay/internal/read/cursor"
	"github.com/symreplay/symreplay/internal/read/input"
)

// Dump is the history that a jitdump tells. Set its options, then call Read or
// Follow, once. It is safe for concurrent use, and must not be copied.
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

	writer  sync.Mutex // guards the next four
	file    *io.SectionReader
	close   func() error
	decoder *decoder
	replay  replay

	header  atomic.Pointer[Header]
	codes   codemap.Map[*Code]
	untimed atomic.Pointer[untimedDump]
	skipped atomic.Int64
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
// error, and closes it in Close.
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
	if errors.Is(short, errHeaderCut) && err == nil {
		d.warn(fmt.Errorf("%w, so it names no code", short))
	} else if short != nil && err == nil {
		d.warn(fmt.Errorf("%w; the records before are used", short))
	}
	return err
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
		d.header.Store(&header)
		d.decoder = &decoder{
			name: name, header: header, noLines: d.NoLines, offset: records,
			lines: map[uint64][]Line{}, files: map[string]string{},
		}
		d.begin(header)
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

// Lookup returns the code that was at an address at time t; zero means the latest
// state. It costs what codemap's does, and allocates nothing.
func (d *Dump) Lookup(addr uint64, t Time) (Match, bool) {
	if u := d.untimed.Load(); u != nil {
		u.mu.RLock()
		defer u.mu.RUnlock()
		match, line := u.lines.lookup(addr, 0)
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
// returns nil if the runtime left them out, and an error if the file has been
// closed or no longer has them.
func (d *Dump) Bytes(code *Code) ([]byte, error) {
	d.writer.Lock()
	defer d.writer.Unlock()
	if d.file == nil {
		return nil, fs.ErrClosed
	}
	if code.bytesAt == 0 {
		return nil, nil
	}
	if code.size > maxTable {
		return nil, fmt.Errorf("%s exceeds the limit on instructions read, %d MiB", code.Name, maxTable>>20)
	}
	record := make([]byte, uint64(code.bytesAt)+code.size)
	_, err := d.file.ReadAt(record, code.recordAt)
	c := cursor.New("record", record, d.Header().bigEndian)
	if c.Skip(8); err == nil && c.U64() != code.recordTime {
		err = errors.New("the jitdump has been rewritten")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the instructions of %s: %w", code.Name, err)
	}
	return record[code.bytesAt:], nil
}

// Forget drops the code that was gone by the given time, as codemap's does.
func (d *Dump) Forget(before Time) {
	d.writer.Lock()
	defer d.writer.Unlock()
	d.codes.Forget(before)
	for index, last := range d.replay.byIndex {
		if code, ok := d.codes.Lookup(last.addr, max(last.time, before)); !ok || code.Value != last.code {
			delete(d.replay.byIndex, index)
		}
	}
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
