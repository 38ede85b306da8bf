package symbolize

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/symreplay/symreplay/internal/settings"
)

const (
	defaultBudget  = 1 << 30
	defaultMissTTL = time.Minute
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
// so give each tenant a Files of its own.
type Files struct {
	finder   Finder
	settings *settings.Settings
	// life ends on Close, and with it the loads in progress.
	life  context.Context
	end   context.CancelFunc
	turns turns

	// Warm lookups touch only these three, and take no lock.
	refs   refTable
	clock  atomic.Uint32 // ticks whenever room is made; orders the uses of files
	counts lookupCounts

	mu    sync.Mutex
	loads map[FileID]*load // running or loaded, by loadKey
	idle  *time.Timer      // runs while the budget is exceeded
	stats Stats            // all but the counts of lookups
}

// NewFiles returns an empty cache that fetches through finder. It heeds
// WithBudget, WithMissTTL, WithoutLines and WithWarnings.
func NewFiles(finder Finder, opts ...Option) *Files {
	f := &Files{finder: finder, settings: settings.Apply(opts), loads: map[FileID]*load{}}
	if f.finder == nil {
		f.finder = Finders()
	}
	if f.settings.Budget <= 0 {
		f.settings.Budget = defaultBudget
	}
	if f.settings.MissTTL <= 0 {
		f.settings.MissTTL = defaultMissTTL
	}
	f.turns = newTurns()
	f.life, f.end = context.WithCancel(context.Background())
	return f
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
// Lookup loads the file, as does the first after the file was dropped. A warm
// Lookup takes no lock and, given Query.Buf, allocates nothing. Keeping the
// Resolver saves a hash lookup, and does not keep the file in memory.
//
// Without a build ID, whatever file lies at the path serves; see Unverified.
func (f *Files) Resolver(id FileID) Resolver { return f.ref(id) }

// Unverified returns, sorted, the paths that were asked for without a build ID
// and served by a file that may therefore not be the one that ran.
func (f *Files) Unverified() []string {
	var paths []string
	for _, v := range f.refs.all.Range {
		if r := v.(*fileRef); r.unverified.Load() {
			paths = append(paths, r.id.Path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Close ends the loads in progress and releases each file once its last lookup
// has returned. It does not wait. Later lookups miss, with [io/fs.ErrClosed].
func (f *Files) Close() error {
	f.end()
	f.mu.Lock()
	if f.idle != nil {
		f.idle.Stop()
	}
	var all []*binaryFile
	for _, l := range f.loads {
		if l.file != nil {
			all = append(all, l.file)
			f.remove(l.file)
		}
	}
	f.mu.Unlock()
	closeAll(all)
	return nil
}
