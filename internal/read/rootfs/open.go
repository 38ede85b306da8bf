package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const (
	// maxLinks is Linux's own limit on the links that one path may pass.
	maxLinks = 40
	// maxPath is Linux's PATH_MAX.
	maxPath = 4096
)

// ErrNotRegular is returned for a folder, a device, a pipe, a socket, and a
// file that the kernel makes up as it is read.
var ErrNotRegular = errors.New("not a regular file")

// Open opens the regular file that has the slash-separated path name inside
// the folder root. With an empty root, name is an ordinary path of this host.
// It costs a few system calls for each element of the path, and is safe for
// concurrent use.
func Open(root, name string) (*os.File, error) {
	if len(name) > maxPath {
		return nil, fmt.Errorf("open %.60s...: the path is longer than the limit of %d bytes", name, maxPath)
	}
	f, err := open(root, name)
	if err != nil {
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			err = inner.Err
		}
		if root != "" {
			name = filepath.Join(root, filepath.FromSlash(path.Clean("/"+name)))
		}
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return f, nil
}

func open(root, name string) (*os.File, error) {
	if root == "" {
		return openRegular(name, os.Stat, os.OpenFile)
	}
	// resolve gives the links their meaning, while os.Root keeps the open
	// inside even if the tree changes between the two.
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	name, err = resolve(dir, name)
	if err != nil {
		return nil, err
	}
	return openRegular(name, dir.Lstat, dir.OpenFile)
}

// openRegular looks before it opens, so that a device is never opened, and
// again afterwards, in case the file was swapped meanwhile.
func openRegular(name string, stat func(string) (fs.FileInfo, error), open func(string, int, fs.FileMode) (*os.File, error)) (*os.File, error) {
	info, err := stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, ErrNotRegular
	}
	f, err := open(name, openFlags, 0)
	if err != nil {
		return nil, err
	}
	info, err = f.Stat()
	if err == nil && (!info.Mode().IsRegular() || isSynthetic(f)) {
		err = ErrNotRegular
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// resolve returns the path, relative to dir and free of links, that name means.
func resolve(dir *os.Root, name string) (string, error) {
	done := "."
	for links := 0; name != ""; {
		var element string
		element, name, _ = strings.Cut(name, "/")
		switch element {
		case "", ".":
			continue
		case "..":
			done = path.Dir(done)
			continue
		}
		next := path.Join(done, element)
		info, err := dir.Lstat(next)
		if err != nil {
			return "", err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			if name != "" && !info.IsDir() {
				return "", fs.ErrNotExist
			}
			done = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("more than the limit of %d symbolic links", maxLinks)
		}
		target, err := dir.Readlink(next)
		if err != nil {
			return "", err
		}
		target = filepath.ToSlash(target)
		if path.IsAbs(target) {
			done = "."
		}
		name = target + "/" + name
	}
	return done, nil
}
