// Package mapfile maps files into memory and keeps their readers safe: a Gate
// holds off the unmapping until the last reader has left, and Guard turns the
// fault of reading a file that was truncated under its mapping into an error.
package mapfile

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"

	"github.com/symreplay/symreplay/internal/read/rootfs"
)

// ErrNotRegular is the cause when a path names a folder, a device or a pipe.
var ErrNotRegular = rootfs.ErrNotRegular

// File is a read-only mapping of a whole file. It holds no descriptor.
type File struct {
	Data []byte
}

// Open maps the regular file at path.
func Open(path string) (*File, error) {
	f, err := OpenRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Map(f)
}

// OpenRegular opens path for reading if it is a regular file. It looks before
// it opens, since opening a device can have effects and opening a pipe blocks.
func OpenRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.Unwrap(err)}
	}
	if !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	}
	return os.OpenFile(path, os.O_RDONLY|nonblock, 0)
}

// Map maps an open regular file, which may be closed afterwards.
func Map(f *os.File) (*File, error) {
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, &fs.PathError{Op: "map", Path: f.Name(), Err: ErrNotRegular}
	case info.Size() == 0:
		return &File{}, nil
	case info.Size() > math.MaxInt:
		return nil, fmt.Errorf("%s: its %d bytes exceed a 32-bit program's address space", f.Name(), info.Size())
	}
	data, err := mmap(f, int(info.Size()))
	if err != nil {
		return nil, &fs.PathError{Op: "map", Path: f.Name(), Err: err}
	}
	return &File{data}, nil
}

// Close unmaps the file. Nothing may read Data during the call or after it.
func (f *File) Close() error {
	data := f.Data
	f.Data = nil
	if data == nil {
		return nil
	}
	return munmap(data)
}

// Unchanged reports whether two observations are of one file with one content.
// An inode's number alone would not do: it is reused at once.
func Unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
