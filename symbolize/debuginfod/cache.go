package debuginfod

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/object"
	"github.com/symreplay/symreplay/internal/read/mapfile"
)

const (
	partialPrefix = ".symreplay-partial-"
	// abandonedAfter is when a partial file must be that of a process that died.
	abandonedAfter = 24 * time.Hour
)

// cache is a folder in elfutils' layout. A file appears in it whole or not at
// all, so that processes can share it without locks.
type cache struct {
	dir     string
	limit   int64
	missTTL time.Duration

	mu      sync.Mutex
	scanned bool
	size    int64 // as of the last scan, plus what was stored since
}

func (c *cache) path(a artifact) string { return filepath.Join(c.dir, a.buildID, a.kind) }

// open returns nil unless the cache has a sound copy. That rules out the empty
// files by which elfutils remembers a miss.
func (c *cache) open(a artifact) *os.File {
	file, err := mapfile.OpenRegular(c.path(a))
	if err != nil {
		return nil
	}
	if verify(file, a) != nil {
		_ = file.Close()
		return nil
	}
	// The folder's time notes the use: a file's would make it seem to have changed.
	// A cache that is read-only serves all the same.
	_ = os.Chtimes(filepath.Dir(file.Name()), time.Time{}, time.Now())
	return file
}

// store keeps what write writes, if that is the artifact, and opens it.
func (c *cache) store(a artifact, write func(io.Writer) error) (*os.File, error) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, diskError(err)
	}
	partial, err := os.CreateTemp(c.dir, partialPrefix)
	if err != nil {
		return nil, diskError(err)
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	if err := write(partial); err != nil {
		return nil, err
	}
	if err := verify(partial, a); err != nil {
		return nil, err
	}
	size, err := partial.Seek(0, io.SeekEnd)
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return nil, diskError(err)
	}
	return c.publish(partial.Name(), a, size)
}

func (c *cache) publish(partial string, a artifact, size int64) (*os.File, error) {
	c.mu.Lock() // keeps prune from deleting the file before it is open
	defer c.mu.Unlock()
	c.prune(size)
	if err := os.MkdirAll(filepath.Dir(c.path(a)), 0o700); err != nil {
		return nil, diskError(err)
	}
	if err := os.Rename(partial, c.path(a)); err != nil {
		// Windows cannot replace a file that another download has opened.
		if file := c.open(a); file != nil {
			return file, nil
		}
		return nil, diskError(err)
	}
	c.size += size
	c.forgetMiss(a)
	file, err := os.Open(c.path(a))
	if err != nil {
		return nil, diskError(err)
	}
	return file, nil
}

func diskError(err error) error { return fmt.Errorf("cannot write to the cache: %w", err) }

// verify returns an error unless file is a whole binary or debug file of a's build.
func verify(file *os.File, a artifact) error {
	o, err := object.Map("the answer", file, object.Part{BuildID: a.buildID})
	if err != nil {
		return err
	}
	defer o.Close()
	// The section headers come last, so a cut that HTTP did not notice shows here.
	if o.Damage != nil {
		return o.Damage
	}
	return locate.CheckKey(o, a.buildID)
}

// folder holds the files of one build.
type folder struct {
	dir  string
	size int64
	used time.Time
}

// prune makes room for size bytes, and a tenth of the limit besides so that
// scans are rare. Deleting a file does no harm to those who have it mapped.
// What cannot be deleted is left.
func (c *cache) prune(size int64) {
	if c.scanned && (c.limit == 0 || c.size+size <= c.limit) {
		return
	}
	builds := c.scan()
	c.scanned, c.size = true, 0
	for _, b := range builds {
		c.size += b.size
	}
	if c.limit == 0 || c.size+size <= c.limit {
		return
	}
	slices.SortFunc(builds, func(a, b folder) int { return a.used.Compare(b.used) })
	for _, b := range builds {
		if c.size+size <= c.limit-c.limit/10 {
			break
		}
		for _, kind := range kinds {
			_ = os.Remove(filepath.Join(b.dir, kind))
			_ = os.Remove(filepath.Join(b.dir, kind+askedSuffix))
		}
		_ = os.Remove(b.dir) // stays if it holds elfutils' source files
		c.size -= b.size
	}
}

// scan lists the builds, and deletes abandoned downloads on its way.
func (c *cache) scan() (builds []folder) {
	entries, _ := os.ReadDir(c.dir) // what was read is enough
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			continue
		}
		b := folder{dir: filepath.Join(c.dir, entry.Name()), used: info.ModTime()}
		if strings.HasPrefix(entry.Name(), partialPrefix) && time.Since(b.used) > abandonedAfter {
			_ = os.Remove(b.dir)
		}
		if _, err := hex.DecodeString(entry.Name()); err != nil || !entry.IsDir() || c.limit == 0 {
			continue
		}
		for _, kind := range kinds {
			if info, err := os.Lstat(filepath.Join(b.dir, kind)); err == nil {
				b.size += cmp.Or(info.Size(), missSize)
			}
		}
		builds = append(builds, b)
	}
	return builds
}
