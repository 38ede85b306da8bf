package elfsym

import (
	"context"
	"io/fs"

	"github.com/symreplay/symreplay/internal/locate"
)

// An Option adjusts how a File is opened.
type Option func(*config)

type config struct {
	noLines   bool
	warn      func(error)
	debugDirs []string
	searches  bool // whether the file system is searched for debug files
	supply    func(DebugRef) (string, []byte, error)
}

func newConfig(opts []Option) *config {
	c := &config{}
	for _, o := range opts {
		o(c)
	}
	if c.warn == nil {
		c.warn = func(error) {}
	}
	return c
}

// WithoutLines gives one frame with a name for each address, and leaves lines
// and inlined calls unread.
func WithoutLines() Option {
	return func(c *config) { c.noLines = true }
}

// WithWarnings has warn called once for each fault that was worked around, such
// as a debug file of another build or a damaged table. It may be called during
// any lookup, from several goroutines at once, and must not use the File.
func WithWarnings(warn func(error)) Option {
	return func(c *config) { c.warn = warn }
}

// WithDebugDirs names the folders that are laid out like /usr/lib/debug, in
// place of that one. Debug files are also looked for beside the file.
func WithDebugDirs(dirs ...string) Option {
	return func(c *config) { c.debugDirs, c.searches = dirs, true }
}

// DebugRef is what one file says of another that holds its debug data.
type DebugRef struct {
	// BuildID is the wanted file's build ID in hexadecimal, if it is known.
	BuildID string
	// Link is the name in .gnu_debuglink, or the path of a supplement, if there
	// is one. It comes from the file, so it is no more trustworthy than that.
	Link string
	// From is the name of the file that refers to it.
	From string
	// Supplement says that the file is the one in which dwz put the DWARF that
	// several debug files share.
	Supplement bool
}

// WithDebugFiles has find supply the debug files that no folder has. It is
// called only while the File is being opened, once for each file wanted, and
// returns no data if it has none. The data is checked against the build ID or
// the checksum, and is then borrowed as by [New].
func WithDebugFiles(find func(DebugRef) (name string, data []byte, err error)) Option {
	return func(c *config) { c.supply = find }
}

// source returns where the options say that debug files are.
func (c *config) source() locate.Source {
	var sources []locate.Source
	if c.searches {
		sources = append(sources, locate.Host(c.debugDirs...))
	}
	if c.supply != nil {
		sources = append(sources, locate.One(c.askSupply))
	}
	return locate.Join(sources...)
}

func (c *config) askSupply(_ context.Context, req *locate.Request) (locate.Candidate, error) {
	if req.Link.Companion {
		return locate.Candidate{}, req.NotFound()
	}
	name, data, err := c.supply(DebugRef{BuildID: req.BuildID, Link: req.Link.Name, From: req.Link.From, Supplement: req.Link.Supplement})
	if err == nil && len(data) == 0 {
		err = fs.ErrNotExist
	}
	return locate.Candidate{Data: data, Name: name}, err
}
