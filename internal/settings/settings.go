// Package settings holds what symbolize.Option sets, so that the readers in
// symbolize's subpackages can take the same options.
package settings

import (
	"debug/elf"
	"runtime"
	"time"

	"github.com/symreplay/symreplay/internal/pack"
)

// Settings is the sum of a list of options. Each field is documented on the
// option that sets it.
type Settings struct {
	JIT
	Root     string
	NoLines  bool
	Short    bool
	Machine  elf.Machine
	Kallsyms string
	Budget   int64
	MissTTL  time.Duration
	// Concurrency is at least 1.
	Concurrency int
	// Finder is a symbolize.Finder, or nil.
	Finder any
	// Files is a *symbolize.Files, or nil.
	Files any
	// Indexes is a symbolize.IndexStore, or nil.
	Indexes any
	Tenant  string
	// Pack is nil unless a pack is being written or read.
	Pack *pack.Journal
	// Warn and Progress are never nil.
	Warn     func(error)
	Progress func(done, total int64)
}

// Apply sums options.
func Apply[O ~func(*Settings)](opts []O) *Settings {
	s := new(Settings)
	for _, opt := range opts {
		if opt != nil {
			opt(s)
		}
	}
	if s.Concurrency <= 0 {
		s.Concurrency = runtime.GOMAXPROCS(0)
	}
	if s.Warn == nil {
		s.Warn = func(error) {}
	}
	if s.Progress == nil {
		s.Progress = func(int64, int64) {}
	}
	return s
}
