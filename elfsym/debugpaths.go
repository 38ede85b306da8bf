package elfsym

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// candidates lists the paths that GDB would try for ref.
func (c *config) candidates(ref DebugRef) []string {
	if !c.searches {
		return nil
	}
	var paths []string
	add := func(parts ...string) {
		if path := filepath.Join(parts...); !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	if id := ref.BuildID; len(id) > 2 {
		for _, dir := range c.debugDirs {
			add(dir, ".build-id", id[:2], id[2:]+".debug")
		}
	}
	if ref.Link == "" {
		return paths
	}
	base := filepath.Base(ref.Link)
	if ref.Supplement && strings.HasPrefix(ref.Link, "/") {
		for _, dir := range c.debugDirs {
			add(dir, strings.TrimPrefix(ref.Link, "/usr/lib/debug"))
		}
		add(ref.Link)
	}
	for _, home := range foldersOf(ref.From) {
		if ref.Supplement {
			add(home, ref.Link)
		}
		add(home, base)
		add(home, ".debug", base)
		for _, dir := range c.debugDirs {
			add(dir, home, base)
			// For a file below another root, as in ROOT/usr/lib/debug/usr/bin.
			if root, ok := strings.CutSuffix(filepath.ToSlash(dir), "/usr/lib/debug"); ok {
				add(dir, strings.TrimPrefix(filepath.ToSlash(home), root), base)
			}
			add(dir, base)
		}
	}
	return paths
}

// foldersOf returns the folder that path names, and the one that its links lead to.
func foldersOf(path string) []string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	folders := []string{filepath.Dir(path)}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		folders = append(folders, filepath.Dir(target))
	}
	return folders
}
