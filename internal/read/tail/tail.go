// Package tail tracks a file that another process is writing, and tells growth
// from rewriting at a cost that does not depend on the file's size.
package tail

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

// Settle is how long a file must have been left alone for its modification time
// to be trusted: Linux stamps files with a clock that ticks every 1 to 10 ms.
const Settle = 20 * time.Millisecond

// State is what a look at the file found.
type State int

// The states.
const (
	Same      State = iota // nothing is new
	Grew                   // what was consumed still stands, and there may be more
	Rewritten              // it was truncated, overwritten or replaced, or is seen for the first time
)

// File is a path that is being followed. It is for one goroutine at a time.
type File struct {
	Path string
	Open func(path string) (*os.File, error)

	f       *os.File // nil between looks, unless held
	held    bool
	info    fs.FileInfo // at the last look
	settled bool        // any later write changes info
	offset  int64       // of the first byte not consumed
	probes  []byte      // samples of what was consumed
	known   bool        // something has been consumed from this file, if only nothing
}

// Look says what has happened since the last Consume. A path that does not exist
// is no error: the file may not be there yet, or may have been unlinked under a
// writer that goes on.
func (t *File) Look() (State, error) {
	if err := t.reopen(); err != nil || t.f == nil {
		return Same, err
	}
	info, err := t.f.Stat()
	if err == nil && t.known && info.Size() == t.info.Size() && !info.ModTime().Equal(t.info.ModTime()) {
		// A write stamps the file before it extends it, so this may be an append
		// under way. Reading the file again would be right, but slow.
		time.Sleep(time.Millisecond)
		info, err = t.f.Stat()
	}
	if err != nil {
		return Same, err
	}
	last, wasSettled := t.info, t.settled
	t.info, t.settled = info, time.Since(info.ModTime()).Abs() > Settle
	if !t.known {
		return Rewritten, nil
	}
	touched := !info.ModTime().Equal(last.ModTime())
	switch {
	case info.Size() == last.Size() && !touched && wasSettled:
		return Same, nil
	case info.Size() < last.Size(), info.Size() == last.Size() && touched, !bytes.Equal(t.sample(), t.probes):
		t.known = false
		return Rewritten, nil
	case info.Size() == last.Size():
		return Same, nil
	}
	return Grew, nil
}

func (t *File) reopen() error {
	f, err := t.Open(t.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s: only a regular file can be followed", t.Path)
	}
	same := err == nil && t.info != nil && os.SameFile(info, t.info)
	if err != nil || same && t.f != nil {
		_ = f.Close()
		return err
	}
	if same {
		t.f = f
		return nil
	}
	_ = t.Close()
	t.f, t.info, t.known = f, info, false
	return nil
}

// Rest ends a look. The file stays open, so that it can still be read if it is
// unlinked, unless very many are.
func (t *File) Rest() {
	if t.f == nil || t.held {
		return
	}
	t.held = Hold()
	if !t.held {
		_ = t.f.Close() // it was only read
		t.f = nil
	}
}

// Reopen opens the path for the caller. It may be called from any goroutine.
func (t *File) Reopen() (*os.File, error) { return t.Open(t.Path) }

// Reread makes the next Look report Rewritten.
func (t *File) Reread() { t.known = false }

// Offset returns how much has been consumed.
func (t *File) Offset() int64 { return t.offset }

// Age returns how long ago the file had last been written at the last look.
func (t *File) Age() time.Duration { return time.Since(t.info.ModTime()) }

// Changed reports whether the file has been written since the last look.
func (t *File) Changed() bool {
	info, err := t.f.Stat()
	return err != nil || info.Size() != t.info.Size() || !info.ModTime().Equal(t.info.ModTime())
}

// Content returns the file as far as it reached at the last look. It can be read
// until Rest, and later gives fs.ErrClosed unless the file is still open.
func (t *File) Content() *io.SectionReader { return io.NewSectionReader(t.f, 0, t.info.Size()) }

// Consume records that the content has been read up to offset.
func (t *File) Consume(offset int64) {
	t.offset, t.known = offset, true
	t.probes = t.sample()
}

// sample reads both ends of what was consumed, and places between. A rewrite
// that moves any byte shows in the last of them.
func (t *File) sample() []byte {
	const places, width = 5, 512
	n := min(t.offset, width)
	buf := make([]byte, places*n)
	for i := range int64(places) {
		// A short read leaves zeros, which then differ.
		_, _ = t.f.ReadAt(buf[i*n:][:n], (t.offset-n)*i/(places-1))
	}
	return buf
}

// Close closes the file.
func (t *File) Close() error {
	if t.held {
		Release()
	}
	f := t.f
	t.f, t.info, t.held = nil, nil, false
	if f == nil {
		return nil
	}
	return f.Close()
}
