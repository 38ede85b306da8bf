package symbolize

import (
	"cmp"
	"context"
	"debug/elf"
	"sync"
	"sync/atomic"
	"time"

	"github.com/symreplay/symreplay/internal/filecache"
	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/naming"
	"github.com/symreplay/symreplay/internal/object"
	"github.com/symreplay/symreplay/unwind"
)

// fileKey is what a Files is asked for. Its build ID is canonical.
type fileKey struct {
	FileID
	// These tell apart the files that have lain at one path.
	inode, generation uint64
	// member is an offset of the library in an archive.
	member  uint64
	machine elf.Machine
	// own asks for the copy at Path, where another of the build is laid out otherwise.
	own bool
}

// shared gives the files of one build the same key.
func (k fileKey) shared() fileKey {
	if k.BuildID != "" && !k.own && k.member == 0 {
		return fileKey{FileID: FileID{BuildID: k.BuildID}}
	}
	return k
}

type (
	filePin   = filecache.Pin[fileKey, *loadedFile]
	fileEntry = filecache.Entry[fileKey, *loadedFile]
)

// loadedFile is a binary in a Files, with what has been decoded of it.
type loadedFile struct {
	files    *Files
	found    *locate.Found
	names    *naming.File
	path     string // that was asked for
	loadedAt time.Time

	table           atomic.Pointer[unwind.Table]
	tableOnce       sync.Once
	unwindWarned    atomic.Bool // of damage in the table
	notedUnverified atomic.Bool
	used            atomic.Bool // a batch has decoded what it needed
}

func (f *Files) load(ctx context.Context, key fileKey) (*loadedFile, error) {
	part := object.Part{BuildID: key.BuildID, Machine: cmp.Or(key.machine, f.settings.Machine), Offset: key.member}
	found, err := f.loader.Load(ctx, locate.Request{Kind: locate.KindBinary, Part: part, Path: key.Path})
	if err != nil {
		return nil, err
	}
	names, err := naming.New(found.Binary, naming.Config{NoLines: f.settings.NoLines, Warn: f.settings.Warn})
	if err != nil {
		return nil, err
	}
	file := &loadedFile{files: f, found: found, names: names, path: key.Path, loadedAt: time.Now()}
	if f.decoding.TryAcquire(1) {
		f.decoding.Release(1)
	} else {
		file.Shed() // it will wait to be used, and its headers can bring in megabytes
	}
	return file, nil
}

// unwindTable returns nil if the file gives none. It reads the mapping.
func (l *loadedFile) unwindTable() *unwind.Table {
	l.tableOnce.Do(func() {
		main := l.found.Main
		if main.DebugOnly || main.ELF == nil {
			return
		}
		var debug []byte
		if file := l.found.DebugFrames(); file != nil {
			debug = file.Bytes
		}
		table, err := unwind.NewTable(main.Name, main.Bytes, unwind.WithDebugFile(debug), unwind.WithFunctions(l.names.Bounds))
		if err != nil {
			l.files.settings.Warn(err)
		}
		l.table.Store(table)
	})
	return l.table.Load()
}

// Size implements filecache.Value.
func (l *loadedFile) Size() (heap, mapped int64) {
	heap, mapped = l.found.Size()
	if table := l.table.Load(); table != nil {
		heap += table.Size()
	}
	return heap + l.names.Size(), mapped
}

// Shed implements filecache.Value.
func (l *loadedFile) Shed() {
	for _, o := range l.found.Objects() {
		o.Release(o.Bytes)
	}
}

// Review implements filecache.Value. A debug file that was missing may arrive, and
// a file that is known only by its path may be replaced.
func (l *loadedFile) Review() func(context.Context) bool {
	if l.found.Final() {
		return nil
	}
	return func(ctx context.Context) bool { return l.files.loader.Outdated(ctx, l.found) }
}

// Close implements filecache.Value.
func (l *loadedFile) Close() { l.names.Close() }
