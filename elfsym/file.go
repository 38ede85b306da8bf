package elfsym

import (
	"context"

	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/naming"
	"github.com/symreplay/symreplay/internal/object"
)

// A File names the addresses of one executable, shared library or debug file.
// It is safe for concurrent use, and what its lookups return stays valid after
// Close.
type File struct {
	names *naming.File
	main  *object.Object
}

// Open maps the file at path, which may be gzipped, and its debug files: those
// beside it, and those in /usr/lib/debug or the folders of [WithDebugDirs]. It
// reads only headers, except that a debug file without a build ID is
// checksummed. The File holds no descriptor.
func Open(path string, opts ...Option) (*File, error) {
	c := newConfig(opts)
	if !c.searches {
		c.debugDirs, c.searches = []string{"/usr/lib/debug"}, true
	}
	main, err := locate.Open(path, object.Part{}, c.warn)
	if err != nil {
		return nil, err
	}
	return newFile(main, c)
}

// New is Open for a file in memory, with a name for messages. It looks for
// debug files only where options say. The data is borrowed: it must stay as it
// is until Close has been called and every call in progress has returned.
func New(name string, data []byte, opts ...Option) (*File, error) {
	main, err := locate.New(name, data)
	if err != nil {
		return nil, err
	}
	return newFile(main, newConfig(opts))
}

func newFile(main *object.Object, c *config) (*File, error) {
	if err := locate.RequireELF(main); err != nil {
		return nil, err
	}
	loader := locate.Loader{Source: c.source(), NoLines: c.noLines, Warn: c.warn}
	found, err := loader.Complete(context.Background(), main)
	if err != nil {
		return nil, err
	}
	names, err := naming.New(found.Binary, naming.Config{NoLines: c.noLines, Warn: c.warn})
	if err != nil {
		return nil, err
	}
	return &File{names, main}, nil
}

// Close releases the file's mappings once the calls in progress have returned.
// It does not wait for them. Later lookups miss, with an Err that is
// [io/fs.ErrClosed].
func (f *File) Close() error {
	f.names.Close()
	return nil
}

// BuildID returns the GNU build ID in lower-case hexadecimal, or "".
func (f *File) BuildID() string { return f.main.BuildID }

// OffsetToAddr turns a file offset into an ELF virtual address. A separate debug
// file that was opened by itself knows the offsets of the code only if it has kept
// the binary's program headers.
func (f *File) OffsetToAddr(offset uint64) (addr uint64, ok bool) {
	if f.main.Offsets != object.OffsetsRead {
		return 0, false
	}
	return f.main.OffsetToAddr(offset)
}

// AddrToOffset turns an ELF virtual address into a file offset.
func (f *File) AddrToOffset(addr uint64) (offset uint64, ok bool) {
	if f.main.Offsets != object.OffsetsRead {
		return 0, false
	}
	return f.main.AddrToOffset(addr)
}

// DebugFile returns the name and the contents of the separate debug file in use,
// if there is one. Unlike every other result, data is valid only until Close.
func (f *File) DebugFile() (name string, data []byte) {
	if debug := f.names.Binary.Debug; debug != nil {
		return debug.Name, debug.Bytes
	}
	return "", nil
}

// Size returns about how many bytes of heap the File holds, mapped and borrowed
// files aside. It grows with lookups, and costs a few atomic loads.
func (f *File) Size() int64 { return f.names.Size() }
