package locate

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/symreplay/symreplay/internal/object"
	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// A Loader gathers binaries with their debug files.
type Loader struct {
	Source Source
	// NoLines leaves out the files that only lines and inlined frames need.
	NoLines bool
	// Warn is told of a debug file that is refused.
	Warn func(error)
}

// Found is a binary, and how the search for its files went.
type Found struct {
	*object.Binary
	// Degraded says that a source failed which may have had a better file.
	Degraded bool

	origin  origin
	asked   *Request   // nil if Main was given, or is the debug file
	missing []*Request // what the Source lacked
}

// Load finds the binary that req asks for, and its debug files. Its debug file
// alone will do, if that is all that the Source has.
func (l *Loader) Load(ctx context.Context, req Request) (*Found, error) {
	f := &Found{asked: &req}
	take := func(c Candidate, o *object.Object) bool {
		f.Binary, f.origin = object.NewBinary(o), originOf(&c, o)
		c.close()
		return true
	}
	err := search(ctx, l.Source, &req, take)
	if err == nil {
		return l.complete(ctx, f, req.Path)
	}
	_, damaged := errors.AsType[object.ContentError](err)
	if req.BuildID == "" || !damaged && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrWrongBuild) {
		return nil, err
	}
	debugErr := search(ctx, l.Source, &Request{Kind: KindDebug, Part: req.Part}, take)
	switch {
	case Degraded(debugErr) && errors.Is(err, fs.ErrNotExist):
		return nil, debugErr
	case Degraded(debugErr):
		return nil, degradedError{err}
	case debugErr != nil:
		return nil, err
	}
	f.asked, f.missing, f.Degraded = nil, []*Request{&req}, Degraded(err)
	return l.complete(ctx, f, req.Path)
}

// Complete finds the debug files of main, which it takes over even if it fails.
func (l *Loader) Complete(ctx context.Context, main *object.Object) (*Found, error) {
	return l.complete(ctx, &Found{Binary: object.NewBinary(main)}, main.Path)
}

func (l *Loader) complete(ctx context.Context, f *Found, path string) (*Found, error) {
	if err := l.addDebugFiles(ctx, f, path); err != nil {
		f.Close()
		return nil, object.BadContent(err)
	}
	return f, nil
}

// Final reports whether the files are all there and known by build ID, so that no
// later search could do better.
func (f *Found) Final() bool {
	return len(f.missing) == 0 && (f.asked == nil || f.asked.BuildID != "")
}

// Outdated reports whether loading again would give other files: one that was
// missing has arrived, or the binary has been replaced. It may be called after Close.
func (l *Loader) Outdated(ctx context.Context, f *Found) bool {
	differs := func(req *Request, from fs.FileInfo) bool {
		o, err := Find(ctx, l.Source, req)
		if err != nil {
			return false
		}
		o.Close()
		return from == nil || o.Info == nil || !mapfile.Unchanged(from, o.Info)
	}
	if f.asked != nil && f.Main.Info != nil && differs(f.asked, f.Main.Info) {
		return true
	}
	return slices.ContainsFunc(f.missing, func(req *Request) bool { return differs(req, nil) })
}
