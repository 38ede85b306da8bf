package perffile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/symreplay/symreplay/internal/read/rootfs"
)

// FolderHead is the file that has the header in a recording that is a folder.
const FolderHead = "data"

const (
	// maxParts is the most CPUs that Linux can be built for.
	maxParts = 8192
	// partBatch is how many records are read from one part at a time.
	partBatch = 64
	// partDisorder bounds how far a record can lie behind later ones in one CPU's
	// buffer, in nanoseconds: an interrupt can come between its time and its writing.
	partDisorder = 10e6
)

// part is one run of records. Most recordings have one. perf record --threads adds
// a file for each CPU, and simpleperf a section of the mappings at the start.
type part struct {
	name    string
	index   uint16
	src     *source
	mapping *mapping // nil if the input is read
	zstd    *decompressor
	owned   io.Closer // or nil
	// latest is the highest time so far.
	latest uint64
	ended  bool
}

func (r *Reader) addPart(name string, src *source) *part {
	p := &part{name: name, index: uint16(len(r.parts)), src: src}
	p.mapping = mapInput(src.file, src.end)
	if p.mapping != nil {
		src.window = p.mapping.Data[src.offset:src.end]
	}
	r.parts = append(r.parts, p)
	return p
}

func (p *part) close() {
	if p.zstd != nil {
		p.zstd.stop()
	}
	if p.mapping != nil {
		_ = p.mapping.Close() // it was only read
	}
	if p.owned != nil {
		_ = p.owned.Close()
	}
}

// openFolder adds the files data.0, data.1 and so on that lie beside head. One
// that cannot be read costs only its own records.
func (r *Reader) openFolder(head io.ReaderAt) error {
	file, ok := head.(*os.File)
	if !ok || filepath.Base(file.Name()) != FolderHead {
		return nil
	}
	dir := filepath.Dir(file.Name())
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	count := 0
	for _, entry := range entries {
		number, isPart := strings.CutPrefix(entry.Name(), FolderHead+".")
		if n, err := strconv.ParseUint(number, 10, 31); isPart && err == nil {
			count = max(count, int(n)+1)
		}
	}
	if count > maxParts {
		return fmt.Errorf("more files in its folder than the limit of %d", maxParts)
	}
	for n := range count {
		name := FolderHead + "." + strconv.Itoa(n)
		if err := r.openPart(dir, name); err != nil {
			r.report(fmt.Errorf("%s: %w; the other CPUs' records were read", filepath.Join(dir, name), err))
		}
	}
	r.merged = len(r.parts) > 1
	return nil
}

func (r *Reader) openPart(dir, name string) error {
	file, err := rootfs.Open(dir, name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	} else if err != nil {
		return err
	}
	stat, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	r.addPart(filepath.Join(dir, name), newFileSource(file, 0, stat.Size())).owned = file
	return nil
}

// nextPart returns the part to read from, or nil after the last. A folder's parts
// have no rounds, but each is in time order. So the one that is furthest behind is
// read on, and all that came before its time can be released.
func (r *Reader) nextPart() *part {
	if p := r.current; p != nil && !p.ended && (!r.merged || r.scanned%partBatch != 0) {
		return p
	}
	r.current = nil
	for _, p := range r.parts {
		if !p.ended && (r.current == nil || r.merged && p.latest < r.current.latest) {
			r.current = p
		}
	}
	// A release sorts the queue, so it waits until there is as much new as old.
	if p := r.current; p != nil && r.merged && p.latest > partDisorder && r.queue.doubled() {
		r.queue.allow(p.latest - partDisorder)
	}
	return r.current
}
