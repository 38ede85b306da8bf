package symbolize

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/symreplay/symreplay/internal/read/rootfs"
)

// NewDirFinder returns a Finder over the folder root. It looks for a file at
// its recorded path below root, and by build ID in these layouts:
//
//	.debug/.build-id/ab/cdef/elf          perf's cache (also vdso, debug)
//	.build-id/ab/cdef[.debug]             a debug folder, or a perf archive
//	usr/lib/debug/.build-id/ab/cdef.debug a distribution's debug packages
//	abcdef/executable, abcdef/debuginfo   a debuginfod client's cache
//
// Nothing outside root is reached, whatever the path or the links on its way:
// they resolve as under chroot. Only regular files are opened. An empty root
// means the current folder.
func NewDirFinder(root string) Finder {
	return dirFinder(filepath.Clean(root))
}

// dirFinder takes an empty root to mean the host's paths as they are.
func dirFinder(root string) *treeFinder {
	f := &treeFinder{open: func(name string) (Source, error) {
		file, err := rootfs.Open(root, name)
		if err != nil {
			return Source{}, err
		}
		return Source{File: file, Path: filepath.Clean(file.Name())}, nil
	}}
	if root == "" {
		return f
	}
	f.glob = func(pattern string) []string {
		dir, err := os.OpenRoot(root)
		if err != nil {
			return nil
		}
		defer dir.Close()
		names, _ := fs.Glob(dir.FS(), pattern) // fails only for a bad pattern
		return names
	}
	return f
}

// NewFSFinder returns a Finder over a file system, such as an embed.FS or a zip
// file, laid out as for [NewDirFinder]. Files are read into memory, up to 2 GiB
// each. Links are fsys's own business: os.DirFS follows them out of its folder,
// so use NewDirFinder for a folder.
func NewFSFinder(fsys fs.FS) Finder {
	return &treeFinder{
		open: func(name string) (Source, error) { return readFromFS(fsys, name) },
		glob: func(pattern string) []string {
			names, _ := fs.Glob(fsys, pattern) // fails only for a bad pattern
			return names
		},
	}
}

const maxFSFile = 1<<31 - 1

func readFromFS(fsys fs.FS, name string) (Source, error) {
	name = path.Join(".", path.Clean("/"+name))
	switch info, err := fs.Stat(fsys, name); {
	case err != nil:
		return Source{}, err
	case !info.Mode().IsRegular():
		return Source{}, fmt.Errorf("%s: %w", name, rootfs.ErrNotRegular)
	case info.Size() >= maxFSFile:
		return Source{}, fmt.Errorf("%s: its %d bytes exceed the limit of 2 GiB in memory", name, info.Size())
	}
	file, err := fsys.Open(name)
	if err != nil {
		return Source{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFSFile))
	if err != nil {
		return Source{}, fmt.Errorf("%s: %w", name, err)
	}
	return Source{Data: data, Path: name}, nil
}

// treeFinder knows where files lie in a tree, however that is stored.
type treeFinder struct {
	open func(name string) (Source, error)
	glob func(pattern string) []string // nil if the tree is not a recording's own
}

func (f *treeFinder) Find(ctx context.Context, id FileID, want Kind) (Source, error) {
	id, err := id.canonical()
	if err != nil {
		return Source{}, err
	}
	s := search{req: fileRequest{id, want}}
	for _, name := range f.places(id, want) {
		if err := ctx.Err(); err != nil {
			return Source{}, err
		}
		src, err := f.open(name)
		// perf's cache has a folder where the other layouts have a file.
		if name != id.Path && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, rootfs.ErrNotRegular)) {
			continue
		}
		if s.accept(src, err) {
			src.inRoot = name
			return src, nil
		}
	}
	return Source{}, s.failure()
}

// places lists where the file may be, the likeliest first.
func (f *treeFinder) places(id FileID, want Kind) []string {
	switch want {
	case KindBinary:
		return append(f.binaryByPath(id), byBuildID(id.BuildID, binaryLayouts)...)
	case KindDebug:
		return append(byBuildID(id.BuildID, debugLayouts), debugByLink(id.Path)...)
	}
	return nil
}

// In a layout, @ stands for "ab/cdef" and # for "abcdef".
var (
	binaryLayouts = []string{
		"/.debug/.build-id/@/elf", "/.debug/.build-id/@/vdso", "/.debug/.build-id/@",
		"/.build-id/@/elf", "/.build-id/@/vdso", "/.build-id/@",
		"/usr/lib/.build-id/@", "/usr/lib/debug/.build-id/@", "/#/executable",
	}
	debugLayouts = []string{
		"/usr/lib/debug/.build-id/@.debug", "/.build-id/@.debug",
		"/.debug/.build-id/@/debug", "/.build-id/@/debug", "/#/debuginfo",
	}
)

func byBuildID(buildID string, layouts []string) []string {
	if len(buildID) < 4 {
		return nil
	}
	names := make([]string, len(layouts))
	for i, layout := range layouts {
		names[i] = strings.Replace(strings.Replace(layout, "@", buildID[:2]+"/"+buildID[2:], 1), "#", buildID, 1)
	}
	return names
}

func (f *treeFinder) binaryByPath(id FileID) []string {
	switch live, deleted := strings.CutSuffix(id.Path, " (deleted)"); {
	case id.Path == "":
		return nil
	case id.Path == vdsoPath:
		// `perf record -z` notes no build IDs, but a cache that travels with the
		// recording and holds a single vDSO leaves no doubt.
		if id.BuildID == "" && f.glob != nil {
			if names := f.glob(".debug/.build-id/*/*/vdso"); len(names) == 1 {
				return names
			}
		}
		return nil
	case deleted && id.BuildID != "":
		// Without a build ID, what took a deleted file's place is no evidence.
		return []string{live}
	}
	return []string{id.Path}
}

// debugByLink gives the places of gdb's "Separate Debug Files". The binary's own
// folder comes last, because a link often bears the binary's own name.
func debugByLink(link string) []string {
	if link == "" {
		return nil
	}
	dir, name := path.Split(link)
	return []string{path.Join("/usr/lib/debug", link), dir + ".debug/" + name, link}
}
