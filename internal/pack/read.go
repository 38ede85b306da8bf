package pack

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/symreplay/symreplay/internal/object"
	"github.com/symreplay/symreplay/internal/read/input"
)

// A perf.data's stack copies compress up to 300 to 1, and binaries about 4 to 1.
const (
	maxExpansion  = 600
	freeExpansion = 64 << 20
	maxManifest   = 256 << 20
)

type reader struct {
	name    string
	entries map[string]*zip.File
	// dir holds what has been extracted, under names that no entry has a say in but the last.
	dir       string
	extracted map[string]string // entries' paths
	folders   int
	room      int64             // how many more bytes may be extracted
	names     map[string]string // what the extracted paths were called
	warn      func(error)
}

// NewReader returns the Journal of the pack in r. Damage to an entry is passed to warn
// when that is needed. Close removes what has been extracted by then.
func NewReader(name string, r io.ReaderAt, size int64, warn func(error)) (*Journal, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no entry's path is used
		return nil, fmt.Errorf("%s: the zip is cut short or damaged: %w", name, err)
	}
	in := &reader{
		name: name, entries: map[string]*zip.File{}, extracted: map[string]string{}, names: map[string]string{},
		room: freeExpansion + maxExpansion*size, warn: warn,
	}
	for _, f := range archive.File {
		in.entries[f.Name] = f
	}
	j := &Journal{in: in, mappings: map[MappingKey]int{}}
	if err := in.readManifest(&j.Manifest); err != nil {
		return nil, err
	}
	for i, m := range j.Mappings {
		j.mappings[m.MappingKey] = i
	}
	return j, nil
}

func (in *reader) readManifest(m *Manifest) error {
	if in.entries[manifestName] == nil {
		return fmt.Errorf("%s: %w: a zip archive, but not one that symreplay pack wrote", in.name, input.ErrFormat)
	}
	r, err := in.open(manifestName, maxManifest)
	if err != nil {
		return err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	err = cmp.Or(err, json.Unmarshal(data, m))
	switch {
	case m.Version > version:
		return fmt.Errorf("%s: a pack of version %d, which takes a later release to read", in.name, m.Version)
	case err != nil:
		return fmt.Errorf("%s: %s: %w", in.name, manifestName, err)
	case m.Version < 1 || len(m.Recordings) == 0:
		return fmt.Errorf("%s: %s: it has no version or lists no recording", in.name, manifestName)
	}
	return nil
}

// open relies on package zip to read no more than the size that an entry claims.
func (in *reader) open(entry string, limit int64) (io.ReadCloser, error) {
	f := in.entries[entry]
	if f == nil {
		return nil, fmt.Errorf("%s: it lacks the entry %q", in.name, entry)
	}
	if f.UncompressedSize64 > uint64(min(in.room, limit)) {
		return nil, fmt.Errorf("%s: %s: its %d bytes exceed the limit on a pack's expansion, %d to 1", in.name, entry, f.UncompressedSize64, maxExpansion)
	}
	in.room -= int64(f.UncompressedSize64)
	r, err := f.Open()
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", in.name, entry, err)
	}
	return r, nil
}

// newFolder makes an empty folder of that name.
func (in *reader) newFolder(name string) (dir string, err error) {
	if in.dir == "" {
		in.dir, err = os.MkdirTemp("", "symreplay-*")
		if err != nil {
			return "", err
		}
	}
	in.folders++
	dir = filepath.Join(in.dir, strconv.Itoa(in.folders), plainName(name))
	return dir, os.MkdirAll(dir, 0o700)
}

func (in *reader) extract(entry, dir string) (path string, err error) {
	r, err := in.open(entry, in.room)
	if err != nil {
		return "", err
	}
	defer r.Close()
	path = filepath.Join(dir, plainName(entry))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = io.Copy(file, r)
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		return "", fmt.Errorf("%s: %s: %w", in.name, entry, err)
	}
	return path, nil
}

// Open extracts an entry, the first time, and opens it.
func (j *Journal) Open(entry string) (*os.File, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	in := j.in
	if in.extracted[entry] == "" {
		dir, err := in.newFolder("entry")
		if err == nil {
			in.extracted[entry], err = in.extract(entry, dir)
		}
		if err != nil {
			in.warn(err)
			return nil, object.BadContent(err)
		}
	}
	return os.Open(in.extracted[entry])
}

// Extract returns the path of a copy of a file or a folder.
func (j *Journal) Extract(rec Recording) (path string, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	dir, err := j.in.newFolder(rec.Name)
	for i := 0; i < len(rec.Entries) && err == nil; i++ {
		path, err = j.in.extract(rec.Entries[i], dir)
		j.in.names[path] = rec.Name
		if rec.Folder {
			j.in.names[path] = rec.Name + "/" + filepath.Base(path)
		}
	}
	if rec.Folder || path == "" {
		path = dir
	}
	return path, err
}

// NameOf returns what the file that Extract put at path was called, or else path.
func (j *Journal) NameOf(path string) string {
	if !j.Replaying() {
		return path
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return cmp.Or(j.in.names[path], path)
}

// Close removes the extracted files.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.in.room = 0
	if j.in.dir == "" {
		return nil
	}
	return os.RemoveAll(j.in.dir)
}
