package pack

import (
	"archive/zip"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"

	"github.com/symreplay/symreplay/internal/text"
)

type writer struct {
	zip     *zip.Writer
	to      io.Writer
	entries map[[sha256.Size]byte]string
	// plain and packed count the bytes before and after compression.
	plain, packed int64
	err           error // the first
}

func (w *writer) Write(p []byte) (int, error) {
	w.packed += int64(len(p))
	return w.to.Write(p)
}

// NewWriter returns the Journal of a pack that goes to w. Finish completes it.
func NewWriter(w io.Writer) *Journal {
	out := &writer{to: w, entries: map[[sha256.Size]byte]string{}}
	out.zip = zip.NewWriter(out)
	out.zip.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.DefaultCompression) })
	return &Journal{Manifest: Manifest{Version: version}, out: out, mappings: map[MappingKey]int{}}
}

// add stores a file, unless an equal one of that name is there, and returns its entry.
func (w *writer) add(folder, name string, content io.ReaderAt) string {
	base := plainName(name)
	hash := sha256.New()
	fmt.Fprintln(hash, base)
	_, err := io.Copy(hash, whole(content))
	sum := [sha256.Size]byte(hash.Sum(nil))
	if w.entries[sum] == "" && err == nil {
		w.entries[sum] = fmt.Sprintf("%s/%d/%s", folder, len(w.entries), base)
		err = w.store(w.entries[sum], zip.Deflate, whole(content))
	}
	if err != nil {
		w.err = cmp.Or(w.err, fmt.Errorf("packing %s: %w", name, err))
	}
	return w.entries[sum]
}

func (w *writer) store(entry string, method uint16, content io.Reader) error {
	to, err := w.zip.CreateHeader(&zip.FileHeader{Name: entry, Method: method, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)})
	if err != nil {
		return err
	}
	n, err := io.Copy(to, content)
	w.plain += n
	return err
}

// plainName returns the last element of a path, fit to be a file's name on any system.
func plainName(path string) string {
	const maxLen = 200
	name := strings.Map(func(r rune) rune {
		if r < ' ' || strings.ContainsRune(`/\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, text.BaseName(path))
	name = name[max(len(name)-maxLen, 0):]
	if name == "." || !filepath.IsLocal(name) {
		return "_" + name
	}
	return name
}

// Add stores the file at path or, if that is a folder, those in it that wanted accepts.
func (j *Journal) Add(folder, path string, wanted func(name string) bool) (Recording, error) {
	rec, paths := Recording{Name: path}, []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		rec.Folder, paths = true, nil
		for _, e := range entries {
			if e.Type().IsRegular() && wanted(e.Name()) {
				paths = append(paths, filepath.Join(path, e.Name()))
			}
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return rec, err
		}
		rec.Entries = append(rec.Entries, j.out.add(folder, path, file))
		_ = file.Close() // it was only read
	}
	return rec, j.out.err
}

// Finish writes the Manifest and ends the zip.
func (j *Journal) Finish() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	w := j.out
	manifest, err := json.MarshalIndent(&j.Manifest, "", " ")
	err = cmp.Or(w.err, err, w.store(manifestName, zip.Deflate, strings.NewReader(string(manifest))), w.zip.Flush())
	// Stack copies that are nearly all zeros can shrink by more than a reader allows.
	if short := (w.plain-freeExpansion)/maxExpansion - w.packed; short >= 0 && err == nil {
		err = w.store("padding", zip.Store, strings.NewReader(strings.Repeat("\n", int(short)+1)))
	}
	return cmp.Or(err, w.zip.Close())
}

// Size returns how many files have been stored, and the zip's bytes so far.
func (j *Journal) Size() (files int, bytes int64) { return len(j.out.entries), j.out.packed }
