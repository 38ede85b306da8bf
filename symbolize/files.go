package symbolize

import (
	"cmp"
	"context"
	"debug/elf"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/symreplay/symreplay/internal/filecache"
	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/settings"
)

const (
	defaultBudget  = 1 << 30
	defaultMissTTL = time.Minute
	// maxUnverified bounds what requests for ever new paths can make a Files hold.
	maxUnverified = 4096
)

// Files is a cache of binaries, each with its debug files, that names file
// offsets. It is safe for concurrent use.
//
// A file is loaded once, however many callers want it, on a goroutine of its
// own: a caller that gives up fails no other, and a slow file delays no other
// file. The least recently used files are dropped to stay within a budget
// ([WithBudget]), which never invalidates a Result. One that alone exceeds the
// budget is held only while it is in use. A file that cannot be had is asked
// for again after a while ([WithMissTTL]).
//
// Files with one build ID are taken to be one file. A build ID is only a claim,
// so give each tenant a Files of its own. Two Files share nothing.
type Files struct {
	finder    Finder
	settings  *settings.Settings
	loader    *locate.Loader
	cache     *filecache.Cache[fileKey, *loadedFile]
	decoding  *semaphore.Weighted // see admit
	unwinders unwinders
	counts    lookupCounts
	detached  detached
	indexes   *indexes // nil without WithIndexes
	// patient says that a better name is worth any wait, as in a replay.
	patient bool

	mu         sync.Mutex
	unverified map[string]bool
	suspects   map[string]suspicion // by build ID
}

// NewFiles returns an empty cache that fetches through finder. It heeds
// WithBudget, WithIndexes, WithMissTTL, WithoutLines and WithWarnings.
func NewFiles(finder Finder, opts ...Option) *Files {
	s := settings.Apply(opts)
	if finder == nil {
		finder = Finders()
	}
	if s.Budget <= 0 {
		s.Budget = defaultBudget
	}
	if s.MissTTL <= 0 {
		s.MissTTL = defaultMissTTL
	}
	f := &Files{finder: finder, settings: s, loader: newLoader(sourceOf(finder), s), unverified: map[string]bool{}}
	f.indexes, f.suspects = newIndexes(s), map[string]suspicion{}
	f.decoding = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))
	f.cache = filecache.New(filecache.Config[fileKey, *loadedFile]{Load: f.load, Share: fileKey.shared, Budget: s.Budget, TTL: s.MissTTL})
	return f
}

func newLoader(source locate.Source, s *settings.Settings) *locate.Loader {
	return &locate.Loader{Source: s.Pack.Source(source), NoLines: s.NoLines, Warn: s.Warn}
}

// FilesFor returns the Files that a reader of recordings should use: that of
// WithFiles, or else a new one that heeds WithRoot and WithFinder, with no
// budget unless one is given. Call done when finished; it closes only a new one.
func FilesFor(opts ...Option) (files *Files, done func() error) {
	s := settings.Apply(opts)
	if given, _ := s.Files.(*Files); given != nil {
		return given, func() error { return nil }
	}
	finder := NewLocalFinder(s.Root)
	if s.Pack.Replaying() && s.Root == "" {
		finder = Finders()
	}
	if more, ok := s.Finder.(Finder); ok {
		finder = Finders(finder, more)
	}
	files = NewFiles(finder, append([]Option{WithBudget(math.MaxInt64)}, opts...)...)
	files.patient = true
	return files, files.Close
}

// Resolver returns a Resolver over the file's offsets. It does no I/O: the first
// Lookup loads the file, as does the first after the file was dropped. A deadline
// bounds both that and the decoding, which go on for the next caller. Given
// Query.Buf, a warm Lookup allocates nothing.
//
// Without a build ID, whatever file lies at the path serves, with FlagUnverified.
func (f *Files) Resolver(id FileID) Resolver { return new(f.ref(id)) }

// VirtualResolver is Resolver for the file's virtual addresses, as nm prints them. With
// those, a debug file serves without its binary and needs no guess at its layout.
func (f *Files) VirtualResolver(id FileID) Resolver {
	return &fileRef{files: f, key: fileKey{FileID: id}, virtual: true}
}

func (f *Files) ref(id FileID) fileRef { return fileRef{files: f, key: fileKey{FileID: id}} }

// Load fetches a file and indexes its symbols ahead of the lookups. The error is ctx's,
// or says why the file cannot be had.
func (f *Files) Load(ctx context.Context, id FileID) error {
	code, err := f.CodeMappings(ctx, id, 0)
	if len(code) > 0 {
		_, err = f.VirtualResolver(id).Lookup(ctx, Query{Addr: code[0].End - 1})
	}
	return err
}

// CodeMappings returns the file's executable segments or, in Mach-O, sections, as if it
// were loaded at its own virtual addresses. machine is as in Evidence. The error is as for Load.
func (f *Files) CodeMappings(ctx context.Context, id FileID, machine elf.Machine) (code []Mapping, err error) {
	ref := f.ref(id)
	ref.key.machine = machine
	pin, err := ref.pin(ctx)
	if pin.Entry == nil {
		return nil, cmp.Or(err, pin.Err)
	}
	defer pin.Release()
	for _, s := range pin.Value.codeParts() {
		code = append(code, Mapping{Start: s.Addr, End: s.Addr + s.FileSize, Offset: s.Offset, File: id, Evidence: Evidence{Machine: machine}})
	}
	return code, nil
}

// Functions lists the file's functions. It takes time in proportion to their number,
// so keep the result. The error is as for Load.
func (f *Files) Functions(ctx context.Context, id FileID) (*Functions, error) {
	ref := f.ref(id)
	pin, err := ref.pin(ctx)
	if pin.Entry == nil {
		return nil, cmp.Or(err, pin.Err)
	}
	defer pin.Release()
	return functionsOf(pin.Value.namer)
}

// Forget drops a file, or the memory that it could not be had, so that the next lookup
// asks the Finder again. Call it after an upload. With a build ID it covers every path.
// If the Finder has a method Forget(FileID), that is called too. A stored index is
// made again, unless the files that can be had by then are fewer.
func (f *Files) Forget(id FileID) {
	buildID, err := locate.CanonicalID(id.BuildID)
	if err != nil {
		return // it names no file
	}
	forget(f.finder, FileID{BuildID: buildID, Path: id.Path})
	if f.indexes != nil && buildID != "" {
		f.addSuspect(buildID, forgotten)
	}
	f.cache.Forget(func(key fileKey) bool { return key.BuildID == buildID && (buildID != "" || key.Path == id.Path) })
}

// Unverified returns, sorted, the paths whose files have served though nothing
// establishes that they are the ones that ran. Their names have FlagUnverified.
func (f *Files) Unverified() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(maps.Keys(f.unverified))
}

func (f *Files) noteUnverified(path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.unverified) < maxUnverified {
		f.unverified[path] = true
	}
}

// Close ends the loads in progress and releases each file once its last lookup
// has returned. It does not wait. Later lookups miss, with [io/fs.ErrClosed].
func (f *Files) Close() error {
	f.cache.Close()
	return nil
}
