// Package input opens what users hand us: files and pipes, gzipped or not, and
// text however an editor saved it.
package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/klauspost/compress/gzip"
)

// Logs and maps compress about 20 to 1, and a perf.data's stack copies up to 300
// to 1. One line over and over reaches 300 to 500, and one byte 1,030.
const (
	maxExpansion     = 200
	maxPerfExpansion = 600
	freeExpansion    = 64 << 20
)

// ErrCut is the read error of a gzip stream that ends early. What was read
// before it is good.
var ErrCut error = cutError{}

type cutError struct{}

func (cutError) Error() string { return "the gzip stream is cut short" }
func (cutError) Unwrap() error { return io.ErrUnexpectedEOF }

// A Stream is an input's content, with any gzip undone.
type Stream struct {
	*bufio.Reader
	// Name is for messages.
	Name string
	// File is the file that the content is the whole of, if it is a regular file
	// and not compressed; then it can be sought in or mapped instead.
	File *os.File
	// Size is the input's size as stored, or 0 if that is unknown.
	Size int64
	// ModTime is when a regular file was last written, and otherwise zero.
	ModTime time.Time

	source *counter
	owned  []func() error
}

// Open opens a file or a named pipe.
func Open(path string) (*Stream, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s, err := New(path, f)
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	s.owned = append(s.owned, f.Close)
	return s, nil
}

// New reads from r, which stays the caller's to close.
func New(name string, r io.Reader) (*Stream, error) {
	s := &Stream{Name: name, source: &counter{r: r}}
	if f, ok := r.(*os.File); ok {
		info, err := f.Stat()
		if err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s: it is a folder, not a file", name)
		}
		if pos, seekErr := f.Seek(0, io.SeekCurrent); err == nil && info.Mode().IsRegular() && seekErr == nil && pos == 0 {
			s.File, s.Size, s.ModTime = f, info.Size(), info.ModTime()
		}
	}
	s.Reader = bufio.NewReaderSize(s.source, 64<<10)
	if !startsWith(s.Reader, "\x1f\x8b\x08") {
		return s, nil
	}
	z, err := gzip.NewReader(s.Reader)
	if err != nil {
		return nil, fmt.Errorf("%s: damaged gzip header: %w", name, err)
	}
	s.File = nil
	s.Reader = bufio.NewReaderSize(&gunzip{z: z, source: s.source, limit: maxExpansion}, 64<<10)
	return s, nil
}

// startsWith waits for no more bytes than it needs, since a person may be
// typing them.
func startsWith(r *bufio.Reader, magic string) bool {
	for n := 1; n <= len(magic); n++ {
		if b, _ := r.Peek(n); string(b) != magic[:n] {
			return false
		}
	}
	return true
}

// Head returns the first bytes not yet read, enough to tell a format by.
func (s *Stream) Head() []byte {
	b, _ := s.Peek(4096)
	return bytes.Clone(b)
}

// Consumed returns how much of Size has been read, for showing progress.
func (s *Stream) Consumed() int64 { return s.source.n }

// Seekable returns the content as a regular file, which stays the Stream's to
// close. Nothing may have been read yet, peeking aside. Unless File is set, the
// content is copied to a temporary file. If a gzip stream is cut short or
// damaged on the way, the file holds what came before, and damage says why.
func (s *Stream) Seekable() (f *os.File, damage, err error) {
	if s.File != nil {
		return s.File, nil, nil
	}
	temp, err := CreateTemp()
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	f, s.owned = temp.File, append(s.owned, temp.Close)
	_, err = io.Copy(struct{ io.Writer }{f}, s.Reader)
	if Damaged(err) {
		damage, err = fmt.Errorf("%s: %w", s.Name, err), nil
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	_, err = f.Seek(0, io.SeekStart)
	return f, damage, err
}

// Close closes what the Stream opened.
func (s *Stream) Close() error {
	var errs []error
	for _, release := range s.owned {
		errs = append(errs, release())
	}
	s.owned = nil
	return errors.Join(errs...)
}

var errGzip = errors.New("the gzip stream is damaged")

// Damaged reports whether a read error means only that the content ends early,
// so that a reader should keep what it has and warn.
func Damaged(err error) bool { return errors.Is(err, ErrCut) || errors.Is(err, errGzip) }

type counter struct {
	r   io.Reader
	n   int64
	err error
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n += int64(n)
	c.err = err
	return n, err
}

type gunzip struct {
	z      *gzip.Reader
	source *counter
	n      int64
	limit  int64 // on expansion
}

func (g *gunzip) Read(p []byte) (int, error) {
	if g.n > freeExpansion && g.n > g.limit*g.source.n {
		return 0, fmt.Errorf("the gzip stream exceeds the limit on expansion, %d to 1; gunzip it first if it is genuine", g.limit)
	}
	n, err := g.z.Read(p)
	if g.n == 0 && Describe(p[:n]) == PerfData {
		g.limit = maxPerfExpansion
	}
	g.n += int64(n)
	switch {
	case err == nil || err == io.EOF:
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = ErrCut
	case !errors.Is(err, g.source.err):
		err = fmt.Errorf("%w: %w", errGzip, err)
	}
	return n, err
}
