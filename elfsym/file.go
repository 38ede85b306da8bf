package elfsym

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/naming/symtab"
	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/read/mapfile"
	"github.com/symreplay/symreplay/internal/unwinding/cfi"
)

// A File names the addresses of one executable, shared library or debug file.
// It is safe for concurrent use, and what its lookups return stays valid after
// Close.
type File struct {
	main    *elffile.File
	debug   *elffile.File // the separate debug file, or nil
	buildID string
	lines   *lines // nil without DWARF
	warn    func(error)
	// refused is why a debug file that was found does not serve.
	refused error
	// callFrames bounds symbols without a size.
	callFrames *cfi.Info
	golang     *goTable // nil unless this is a Go binary

	indexing sync.Mutex
	index    atomic.Pointer[symtab.Table]
	inflated atomic.Int64 // bytes of MiniDebugInfo

	gate      mapfile.Gate
	mapped    []*mapfile.File
	faultOnce sync.Once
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
	m, err := mapInput(path, c.warn)
	if err != nil {
		return nil, err
	}
	return (&File{mapped: []*mapfile.File{m}}).init(path, m.Data, c)
}

// New is Open for a file in memory, with a name for messages. It looks for
// debug files only where options say. The data is borrowed: it must stay as it
// is until Close has been called and every call in progress has returned.
func New(name string, data []byte, opts ...Option) (*File, error) {
	return new(File).init(name, data, newConfig(opts))
}

func (f *File) init(name string, data []byte, c *config) (*File, error) {
	if err := f.readHeaders(name, data, c); err != nil {
		f.unmap()
		if err == mapfile.ErrFault {
			err = fmt.Errorf("%s: %w", name, err)
		}
		return nil, err
	}
	return f, nil
}

func (f *File) readHeaders(name string, data []byte, c *config) (err error) {
	defer mapfile.Recover(mapfile.Guard(), &err)
	if f.main, err = elffile.Parse(name, data); err != nil {
		return err
	}
	switch f.main.Type {
	case elf.ET_REL:
		return fmt.Errorf("%s: an object file, whose code has no addresses until it is linked", name)
	case elf.ET_CORE:
		return fmt.Errorf("%s: a core dump, not an executable or a shared library", name)
	}
	f.warn, f.buildID = c.warn, f.main.BuildID()
	if f.main.Damage != nil {
		f.warn(f.main.Damage)
	}
	if f.wantsDebugFile(c) {
		f.debug = f.findDebugFile(c)
	}
	f.callFrames = cfi.FromELF(f.main, f.debug)
	f.golang = f.newGoTable(c)
	if holder := f.dwarfHolder(); holder != nil && !c.noLines {
		f.lines = newLines(holder, f.findSupplement(holder, c), f.warn)
	}
	return nil
}

// Close releases the file's mappings once the calls in progress have returned.
// It does not wait for them. Later lookups miss, with an Err that is
// [fs.ErrClosed].
func (f *File) Close() error {
	f.gate.Close(f.unmap)
	return nil
}

func (f *File) unmap() {
	if f.lines != nil {
		f.lines.close()
	}
	for _, m := range f.mapped {
		_ = m.Close() // nothing was written, and no caller may be left to tell
	}
}

// read runs a function that reads the mapped bytes.
func (f *File) read(do func()) error {
	ticket, ok := f.gate.Enter()
	if !ok {
		return fmt.Errorf("%s: %w", f.main.Name, fs.ErrClosed)
	}
	defer f.gate.Leave(ticket)
	err := guarded(do)
	if err != nil {
		err = fmt.Errorf("%s: %w", f.main.Name, err)
		f.faultOnce.Do(func() { f.warn(err) })
	}
	return err
}

func guarded(do func()) (err error) {
	defer mapfile.Recover(mapfile.Guard(), &err)
	do()
	return nil
}

// BuildID returns the GNU build ID in lower-case hexadecimal, or "".
func (f *File) BuildID() string { return f.buildID }

// OffsetToAddr turns a file offset into an ELF virtual address. A separate debug
// file that was opened by itself does not know the offsets of the code.
func (f *File) OffsetToAddr(offset uint64) (addr uint64, ok bool) {
	return f.main.OffsetToAddr(offset)
}

// AddrToOffset turns an ELF virtual address into a file offset.
func (f *File) AddrToOffset(addr uint64) (offset uint64, ok bool) {
	return f.main.AddrToOffset(addr)
}

// DebugFile returns the name and the contents of the separate debug file in use,
// if there is one. Unlike every other result, data is valid only until Close.
func (f *File) DebugFile() (name string, data []byte) {
	if f.debug == nil {
		return "", nil
	}
	return f.debug.Name, f.debug.Bytes
}

// Size returns about how many bytes of heap the File holds, mapped files aside.
// It grows with lookups, and costs a few atomic loads.
func (f *File) Size() int64 {
	const base, perSection = 4096, 96
	size := base + perSection*int64(len(f.main.Sections)) + f.inflated.Load() + f.callFrames.Size()
	if t := f.golang.known(); t != nil {
		size += t.Size()
	}
	if t := f.index.Load(); t != nil {
		size += t.Size()
	}
	if f.lines != nil {
		size += f.lines.size()
	}
	return size
}
