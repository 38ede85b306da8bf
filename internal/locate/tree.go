package locate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/symreplay/symreplay/internal/object"
	"github.com/symreplay/symreplay/internal/read/rootfs"
)

// tree knows where files lie in a tree of folders, however that is stored.
type tree struct {
	open      func(name string) (Candidate, error)
	glob      func(pattern string) []string // nil if the tree is not a recording's own
	debugDirs []string
}

// Tree returns the Source over the files that open gives by their paths.
func Tree(open func(name string) (*os.File, error)) Source {
	t := &tree{debugDirs: []string{debugDir}, open: func(name string) (Candidate, error) {
		file, err := open(name)
		return Candidate{File: file, Name: name}, err
	}}
	return t.candidates
}

// dirTree takes an empty root to mean the host's paths as they are.
func dirTree(root string, debugDirs ...string) *tree {
	return &tree{debugDirs: debugDirs, open: func(name string) (Candidate, error) {
		file, err := rootfs.Open(root, name)
		if err != nil {
			return Candidate{}, err
		}
		return Candidate{File: file, Name: filepath.Clean(file.Name())}, nil
	}}
}

// Dir returns the Source over the folder root, outside which it reaches nothing.
func Dir(root string) Source {
	root = filepath.Clean(root)
	t := dirTree(root, debugDir)
	t.glob = func(pattern string) []string {
		dir, err := os.OpenRoot(root)
		if err != nil {
			return nil
		}
		defer dir.Close()
		names, _ := fs.Glob(dir.FS(), pattern) // fails only for a bad pattern
		return names
	}
	return t.candidates
}

// FS returns the Source over a file system, whose files it reads into memory.
func FS(fsys fs.FS) Source {
	t := &tree{
		debugDirs: []string{debugDir},
		open:      func(name string) (Candidate, error) { return readFromFS(fsys, name) },
		glob: func(pattern string) []string {
			names, _ := fs.Glob(fsys, pattern) // fails only for a bad pattern
			return names
		},
	}
	return t.candidates
}

const maxFSFile = 1<<31 - 1

func readFromFS(fsys fs.FS, name string) (Candidate, error) {
	name = path.Join(".", path.Clean("/"+name))
	switch info, err := fs.Stat(fsys, name); {
	case err != nil:
		return Candidate{}, err
	case !info.Mode().IsRegular():
		return Candidate{}, fmt.Errorf("%s: %w", name, rootfs.ErrNotRegular)
	case info.Size() >= maxFSFile:
		return Candidate{}, fmt.Errorf("%s: its %d bytes exceed the limit of 2 GiB in memory", name, info.Size())
	}
	file, err := fsys.Open(name)
	if err != nil {
		return Candidate{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFSFile))
	if err != nil {
		return Candidate{}, fmt.Errorf("%s: %w", name, err)
	}
	return Candidate{Data: data, Name: name}, nil
}

func (t *tree) candidates(_ context.Context, req *Request) iter.Seq2[Candidate, error] {
	return func(yield func(Candidate, error) bool) {
		for _, p := range t.places(req) {
			c, err := t.openPlace(p.path, req.Kind)
			c.Path = p.path
			// perf's cache has a folder where the other layouts have a file.
			absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, rootfs.ErrNotRegular)
			switch {
			case absent && (req.Kind != KindBinary || p.path != req.Path):
			case err == nil && req.passesOver(c.File, p):
				c.close()
			case !yield(c, err):
				return
			}
		}
	}
}

// openPlace opens the archive, if the path of a binary leads into one. A copy that was
// extracted to that very path, as simpleperf's binary_cache has it, comes first.
func (t *tree) openPlace(name string, kind Kind) (Candidate, error) {
	c, err := t.open(name)
	archive, member, inside := object.SplitMember(name)
	if err == nil || !inside || kind != KindBinary {
		return c, err
	}
	c, err = t.open(archive)
	c.Name += "!/" + member
	return c, err
}

// passesOver reports whether a file is no candidate: the empty one by which a
// debuginfod client remembers a miss, or the binary whose debug file is wanted, as a
// link often bears its name, or a plain copy of that.
func (r *Request) passesOver(file *os.File, p place) bool {
	if file == nil {
		return false
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return false
	case info.Size() == 0:
		return p.path != r.Path
	case r.Link == nil || r.Link.binary == nil:
		return false
	}
	return os.SameFile(info, r.Link.binary) || p.twin && info.Size() == r.Link.binary.Size()
}
