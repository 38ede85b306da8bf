package store

import (
	"debug/elf"
	"runtime"
	"time"

	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/pack"
)

// Config says where binaries are found and how they are kept. Each field is
// documented on the option of package symbolize that sets it. The zero value serves.
type Config struct {
	Root        string
	NoLines     bool
	Short       bool
	Machine     elf.Machine
	Budget      int64
	MissTTL     time.Duration
	Concurrency int
	Finder      Finder
	Files       *Files
	Indexes     IndexStore
	Tenant      string
	IndexLimit  *IndexLimit
	// Mangled may leave a C++ Function as its Symbol, for a caller that demangles itself.
	Mangled bool
	// CallersByFunction lets a Namer give all the return addresses in a function one answer,
	// which has no line, no inlined frames and the Offset of the function.
	CallersByFunction bool
	// First is asked before this host by the Files of ForReplay. It may be nil.
	First locate.Source
	// Pack is nil unless a pack is being written or read.
	Pack *pack.Journal
	Warn func(error)
}

// withDefaults returns a copy of c, which may be nil, with no limit left unset.
func (c *Config) withDefaults() *Config {
	var s Config
	if c != nil {
		s = *c
	}
	if s.Budget <= 0 {
		s.Budget = defaultBudget
	}
	if s.MissTTL <= 0 {
		s.MissTTL = defaultMissTTL
	}
	if s.Concurrency <= 0 {
		s.Concurrency = runtime.GOMAXPROCS(0)
	}
	if s.Warn == nil {
		s.Warn = func(error) {}
	}
	return &s
}

// ConfigOf returns what f was made with, which must not be changed.
func ConfigOf(f *Files) *Config { return f.settings }
