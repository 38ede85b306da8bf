package perffile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

const (
	// HeadSize is how much of a recording NeedsSeeking looks at.
	HeadSize       = pipeHeaderSize
	pipeHeaderSize = 16
	fileHeaderSize = 104

	// maxSection bounds each table that is read whole. The largest real ones, the
	// IDs of thousands of events on thousands of CPUs, are a tenth of it.
	maxSection = 256 << 20
	maxEvents  = 1 << 16
	maxIDs     = 1 << 23
)

var errOtherKind = errors.New("not a perf.data")

// parseMagic reads the start that both modes share.
func parseMagic(head []byte) (bigEndian, pipe bool, err error) {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(head, []byte("PERFILE2")):
		order = binary.LittleEndian
	case bytes.HasPrefix(head, []byte("2ELIFREP")):
		order, bigEndian = binary.BigEndian, true
	case bytes.HasPrefix(head, []byte("PERFFILE")):
		return false, false, errors.New("a perf.data of version 1, from before Linux 3.4, which is not read")
	default:
		return false, false, errOtherKind
	}
	if len(head) < pipeHeaderSize {
		return false, false, errors.New("cut short inside its header")
	}
	return bigEndian, order.Uint64(head[8:]) == pipeHeaderSize, nil
}

// NeedsSeeking reports whether the recording that starts with head is in file
// mode, where the build IDs come after the samples.
func NeedsSeeking(head []byte) bool {
	_, pipe, err := parseMagic(head)
	return err == nil && !pipe
}

// section is a perf_file_section.
type section struct{ offset, size uint64 }

func readSection(c *cursor.Cursor) section { return section{c.U64(), c.U64()} }

// file is a recording in file mode.
type file struct {
	io.ReaderAt
	size int64
}

func (f file) holds(s section) bool {
	return s.offset <= uint64(f.size) && s.size <= uint64(f.size)-s.offset
}

func (f file) read(what string, s section) ([]byte, error) {
	if !f.holds(s) {
		return nil, fmt.Errorf("cut short or damaged: %s (%d bytes at offset %#x) would end after the file's %d bytes", what, s.size, s.offset, f.size)
	}
	if s.size > maxSection {
		return nil, fmt.Errorf("%s has %d bytes, over the limit of %d", what, s.size, maxSection)
	}
	data := make([]byte, s.size)
	if n, err := f.ReadAt(data, int64(s.offset)); n < len(data) {
		return nil, fmt.Errorf("reading %s: %w", what, err)
	}
	return data, nil
}

// openFile reads all that a recording in file mode has outside its records.
func (r *Reader) openFile(f file) error {
	header, err := f.read("the header", section{0, fileHeaderSize})
	if err != nil {
		return err
	}
	c := r.cursor("header", header[pipeHeaderSize:])
	entrySize, events, data := c.U64(), readSection(&c), readSection(&c)
	readSection(&c) // event types, long unused
	features := featureSet(c.Bytes(32), r.BigEndian)
	r.inFolder = features.has(featureDirectory)
	if err := r.readEvents(f, events, entrySize); err != nil {
		return err
	}
	if data.offset < fileHeaderSize || data.offset > uint64(f.size) {
		return fmt.Errorf("cut short or damaged: the records should start at offset %#x of %d bytes", data.offset, f.size)
	}
	end := f.size
	switch {
	case data.size == 0:
		r.cut = errors.New("perf record was killed or is still running, so the recording has no end and no build IDs")
	case !f.holds(data):
		r.cut = fmt.Errorf("cut short at offset %#x: %d bytes of records are missing, and the build IDs",
			f.size, data.size-(uint64(f.size)-data.offset))
	default:
		end = int64(data.offset + data.size)
		r.cut = r.readFeatures(f, features, uint64(end))
	}
	r.addPart(r.name, newFileSource(f.ReaderAt, int64(data.offset), end))
	if r.inFolder {
		return r.openFolder(f.ReaderAt)
	}
	return nil
}

// readEvents reads the table of attributes, each followed by the place of its IDs.
func (r *Reader) readEvents(f file, table section, entrySize uint64) error {
	if entrySize < attrSizeMin+16 || table.size < entrySize {
		return fmt.Errorf("damaged header: a table of %d bytes for events of %d bytes each", table.size, entrySize)
	}
	data, err := f.read("the table of events", table)
	if err != nil {
		return err
	}
	idBytes := uint64(0)
	for ; uint64(len(data)) >= entrySize; data = data[entrySize:] {
		c := r.cursor("event", data[entrySize-16:entrySize])
		ids, err := f.read("an event's IDs", readSection(&c))
		if err != nil {
			return err
		}
		idBytes += uint64(len(ids))
		if idBytes > 8*maxIDs {
			return fmt.Errorf("more event IDs than the limit of %d", maxIDs)
		}
		if err := r.addEvent(data[:entrySize-16], ids); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) addEvent(attr, ids []byte) error {
	if len(r.Events) >= maxEvents {
		return fmt.Errorf("more events than the limit of %d", maxEvents)
	}
	if len(r.eventByID)+len(ids)/8 > maxIDs {
		return fmt.Errorf("more event IDs than the limit of %d", maxIDs)
	}
	for c := r.cursor("event IDs", ids); c.Len() >= 8; {
		r.eventByID[c.U64()] = uint16(len(r.Events))
	}
	r.Events = append(r.Events, parseEvent(attr, r.BigEndian))
	return nil
}
