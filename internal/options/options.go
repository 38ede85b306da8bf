// Package options holds what a list of symbolize.Option sets, and gives each owner its
// part as a typed Config.
//
//	set := options.For("perfdata.Open", options.Replay|options.Maps, opts)
//	files, done := store.ForReplay(set.Store())
package options

import (
	"debug/elf"
	"os"
	"runtime"
	"time"

	"github.com/symreplay/symreplay/internal/jit"
	"github.com/symreplay/symreplay/internal/kernel"
	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/pack"
	"github.com/symreplay/symreplay/internal/read/rootfs"
	"github.com/symreplay/symreplay/internal/sourcemap"
	"github.com/symreplay/symreplay/internal/store"
)

// Set is the sum of a list of options. Each field is documented on the option that
// sets it.
type Set struct {
	Root    string
	NoLines bool
	Short   bool
	// Mangled and CallersByFunction are as in store.Config. No public option sets them.
	Mangled, CallersByFunction bool
	// DeferStacks lets a reader hand out samples as sample.DeferStack leaves them. No public option sets it.
	DeferStacks bool
	// Concurrency is at least 1.
	Concurrency int
	// Warn and Progress are never nil.
	Warn     func(error)
	Progress func(done, total int64)
	// silent says that WithWarnings was not given.
	silent bool
	// Pack is nil unless a pack is being written or read.
	Pack *pack.Journal
	// BeforeTempDir is as in pack.ReadConfig.
	BeforeTempDir func()

	Machine elf.Machine
	Budget  int64
	MissTTL time.Duration
	Finder  store.Finder
	// First is asked for binaries before any other source. A recorder gives the files that it holds.
	First      locate.Source
	Files      *store.Files
	Indexes    store.IndexStore
	Tenant     string
	IndexLimit *store.IndexLimit

	PerfMaps []jit.SnapshotFile
	Jitdumps []string
	JVMLogs  []string
	Clock    *jit.Clock
	Follow   func() model.Time
	HeldJITs []jit.HeldFile

	NoSourceMaps bool

	Kallsyms string
	Proc     string
}

// Apply sums options.
func Apply[O ~func(*Set)](opts []O) *Set {
	s := new(Set)
	for _, opt := range opts {
		if opt != nil {
			opt(s)
		}
	}
	if s.Concurrency <= 0 {
		s.Concurrency = runtime.GOMAXPROCS(0)
	}
	if s.Warn == nil {
		s.Warn, s.silent = func(error) {}, true
	}
	if s.Progress == nil {
		s.Progress = func(int64, int64) {}
	}
	return s
}

// Store returns a new Config with what concerns binaries.
func (s *Set) Store() *store.Config {
	return &store.Config{
		Root: s.Root, NoLines: s.NoLines, Short: s.Short, Concurrency: s.Concurrency, Warn: s.Warn, Pack: s.Pack,
		Machine: s.Machine, Budget: s.Budget, MissTTL: s.MissTTL, Finder: s.Finder, Files: s.Files, Indexes: s.Indexes, Tenant: s.Tenant,
		IndexLimit: s.IndexLimit, Mangled: s.Mangled, CallersByFunction: s.CallersByFunction, First: s.First,
	}
}

// JIT returns a new Config with what concerns generated code.
func (s *Set) JIT() *jit.Config {
	return &jit.Config{
		Root: s.Root, NoLines: s.NoLines, Warn: s.Warn, Pack: s.Pack,
		PerfMaps: s.PerfMaps, Jitdumps: s.Jitdumps, JVMLogs: s.JVMLogs, Clock: s.Clock, Follow: s.Follow, Held: s.HeldJITs,
		OpenRuntime: openRuntime,
		SourceMaps:  s.SourceMaps(),
	}
}

// SourceMaps returns a new Maps, or nil if they are turned off.
func (s *Set) SourceMaps() *sourcemap.Maps {
	if s.NoSourceMaps {
		return nil
	}
	config := sourcemap.Config{Warn: s.Warn}
	if s.Pack != nil {
		config.Table = &s.Pack.SourceMaps
	}
	if root := s.Root; root != "" || !s.Pack.Replaying() {
		config.Open = func(name string) (*os.File, error) { return rootfs.Open(root, name) }
	}
	return sourcemap.New(config)
}

// Kernel returns a new Config with what concerns the kernel.
func (s *Set) Kernel() *kernel.Config {
	return &kernel.Config{Root: s.Root, NoLines: s.NoLines, Warn: s.Warn, Pack: s.Pack, Kallsyms: s.Kallsyms}
}
