package symbolize

import (
	"context"
	"errors"
	"io/fs"
	"math/bits"

	"github.com/symreplay/symreplay/internal/read/mapfile"
	"github.com/symreplay/symreplay/internal/read/procfs"
)

// liveFile is what is known of a file that a running process has mapped.
type liveFile struct {
	buildID string
	info    fs.FileInfo // nil if it could not be opened
}

// resetFiles starts an empty cache. Lookups under way keep the old one, so that
// is closed only with the Live.
func (l *Live) resetFiles() {
	finder := Finders(FinderFunc(l.findMapped), FinderFunc(l.findDebug), provenByBuildID{NewLocalFinder("")})
	if extra, _ := l.settings.Finder.(Finder); extra != nil {
		finder = Finders(finder, extra)
	}
	if l.files != nil {
		l.retired = append(l.retired, l.files)
	}
	l.files, l.known = NewFiles(finder, l.opts...), map[string]*liveFile{}
}

// identify reads a mapped file's build ID, by which Files tells it from another
// that was once at the same path.
func (l *Live) identify(m *procfs.Mapping) *liveFile {
	old, file := l.known[m.Path], new(liveFile)
	if src, err := l.openMapped(m); err == nil {
		defer src.close()
		if src.File != nil {
			file.info, _ = src.File.Stat() // unknown, if that fails
		}
		if old != nil && old.info != nil && file.info != nil && mapfile.Unchanged(old.info, file.info) {
			return old
		}
		if img, _, err := openImage(src, fileRequest{FileID{Path: m.Path}, KindBinary}); err == nil {
			_, file.buildID, _ = img.parse() // a fault here recurs, and is reported, on loading
			img.close()
		}
	}
	if old != nil && file.buildID == "" && file.info != nil && l.files.ref(FileID{Path: m.Path}).known() {
		// Files knows such a file by its path alone, and holds its predecessor.
		l.resetFiles()
	}
	l.known[m.Path] = file
	return file
}

func (l *Live) openMapped(m *procfs.Mapping) (Source, error) {
	if m.Path == vdsoPath {
		data, err := l.proc.Copy(m)
		if is64 := m.End>>32 != 0; errors.Is(err, fs.ErrPermission) && is64 == (bits.UintSize == 64) {
			// Every process of one word size has the same one.
			return findOwnVDSO(context.Background(), FileID{Path: vdsoPath}, KindBinary)
		}
		return Source{Data: data, Path: m.Path}, err
	}
	if m.Inode == 0 {
		return Source{}, notFound(FileID{Path: m.Path}, KindBinary)
	}
	f, err := l.proc.OpenMapped(m)
	return Source{File: f, Path: m.Path}, err
}

func (l *Live) findMapped(_ context.Context, id FileID, want Kind) (Source, error) {
	v := l.view.Load()
	for i := range v.mappings {
		if m := &v.mappings[i]; want == KindBinary && m.Path == id.Path && m.file != nil && m.file.buildID == id.BuildID {
			return l.openMapped(&m.Mapping)
		}
	}
	return Source{}, notFound(id, want)
}

// findDebug looks for debug files among the process's own, as in its container.
func (l *Live) findDebug(ctx context.Context, id FileID, want Kind) (Source, error) {
	if want != KindDebug {
		return Source{}, notFound(id, want)
	}
	tree := treeFinder{open: func(name string) (Source, error) {
		f, err := l.proc.OpenPath(name)
		return Source{File: f, Path: name}, err
	}}
	return tree.Find(ctx, id, want)
}
