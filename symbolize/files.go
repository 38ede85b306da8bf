package symbolize

import (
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
	settings  *settings.Settings
	loader    *locate.Loader
	cache     *filecache.Cache[fileKey, *loadedFile]
	decoding  *semaphore.Weighted // see admit
	unwinders unwinders
	counts    lookupCounts

	mu         sync.Mutex
	unverified map[string]bool
}

// NewFiles returns an empty cache that fetches through finder. It heeds
// WithBudget, WithMissTTL, WithoutLines and WithWarnings.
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
	f := &Files{settings: s, loader: newLoader(sourceOf(finder), s), unverified: map[string]bool{}}
	f.decoding = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))
	f.cache = filecache.New(filecache.Config[fileKey, *loadedFile]{Load: f.load, Share: fileKey.shared, Budget: s.Budget, TTL: s.MissTTL})
	return f
}

func newLoader(source locate.Source, s *settings.Settings) *locate.Loader {
	return &locate.Loader{Source: source, NoLines: s.NoLines, Warn: s.Warn}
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
	if more, ok := s.Finder.(Finder); ok {
		finder = Finders(finder, more)
	}
	files = NewFiles(finder, append([]Option{WithBudget(math.MaxInt64)}, opts...)...)
	return files, files.Close
}

// Resolver returns a Resolver over the file's offsets. It does no I/O: the first
// Lookup loads the file, as does the first after the file was dropped. Given
// Query.Buf, a warm Lookup allocates nothing. Keeping the Resolver saves a search
// under a read lock, and does not keep the file in memory.
//
// Without a build ID, whatever file lies at the path serves; see Unverified.
func (f *Files) Resolver(id FileID) Resolver { return &fileRef{files: f, id: id} }

// Unverified returns, sorted, the paths that were asked for without a build ID
// and served by a file that may therefore not be the one that ran.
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
