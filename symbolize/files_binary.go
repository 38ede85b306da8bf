package symbolize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/symreplay/symreplay/elfsym"
	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/read/mapfile"
	"github.com/symreplay/symreplay/unwind"
)

// binaryFile is a loaded binary with its debug files. Refs point to it even
// after it was dropped, so closing lets go of all that is large.
type binaryFile struct {
	files  *Files
	id     FileID
	name   string
	layout codeLayout
	misfit *fileMiss // for a mapping that layout does not fit

	turn mappingTurn // for the load alone

	// These are for those inside the gate.
	elf       *elfsym.File
	images    []*image // the binary's comes first
	canaries  []canary
	wanted    []fileRequest // what the Finder lacked
	table     atomic.Pointer[unwind.Table]
	tableOnce sync.Once

	unwindWarned atomic.Bool // of damage in the table

	used      atomic.Uint32 // Files.clock at the latest lookup
	heapLimit atomic.Int64  // the heap size at which it is charged anew
	begun     atomic.Bool   // a batch has decoded what it needed
	due       atomic.Bool   // for a review
	timer     *time.Timer   // sets due; nil if there is nothing to review

	// These are guarded by Files.mu.
	listed bool
	charge charge

	gate mapfile.Gate
}

type fileRequest struct {
	id   FileID
	want Kind
}

// openBinary fetches and indexes a file. Only its debug file will do, if that
// is all that the Finder has and it shows where the code lay.
func (f *Files) openBinary(ctx context.Context, id FileID) (*binaryFile, error) {
	b := &binaryFile{files: f, id: id}
	defer b.turn.leave()
	headers, err := b.fetch(ctx, fileRequest{id, KindBinary})
	if id.BuildID != "" && err != nil && (errors.Is(err, fs.ErrNotExist) || reasonFor(err) != ReasonNoFile) {
		if debug, debugErr := b.fetch(ctx, fileRequest{FileID{BuildID: id.BuildID}, KindDebug}); debugErr == nil {
			headers, err = debug, nil
		}
	}
	if err == nil {
		b.name = b.images[0].name
		b.layout, err = layoutOf(headers)
	}
	if err == nil {
		err = b.index(ctx)
	}
	if err != nil {
		b.release()
		return nil, err
	}
	if id.BuildID == "" {
		b.misfit = f.newMiss(fmt.Errorf("%s: %w: its code does not fit the recorded mapping", b.name, ErrWrongBuild))
	}
	if mappingTurns.allTaken() {
		b.shedPages(0) // it will wait to be used
	}
	b.used.Store(f.clock.Load())
	b.scheduleReview()
	return b, nil
}

func (b *binaryFile) index(ctx context.Context) (err error) {
	opts := []elfsym.Option{
		elfsym.WithWarnings(b.files.settings.Warn),
		elfsym.WithDebugFiles(func(ref elfsym.DebugRef) (string, []byte, error) { return b.fetchDebug(ctx, ref) }),
	}
	if b.files.settings.NoLines {
		opts = append(opts, elfsym.WithoutLines())
	}
	if b.elf, err = elfsym.New(b.name, b.images[0].data, opts...); err != nil {
		return badFileError{err}
	}
	return nil
}

// find holds no turn while the Finder works, so that a slow one delays no other.
func (b *binaryFile) find(ctx context.Context, id FileID, want Kind) (Source, error) {
	b.turn.leave()
	defer b.turn.take()
	return b.files.finder.Find(ctx, id, want)
}

// fetch adds a file to b.images, or else notes that it is wanted.
func (b *binaryFile) fetch(ctx context.Context, req fileRequest) (*elffile.File, error) {
	img, headers, err := findImage(ctx, FinderFunc(b.find), req)
	if err != nil {
		b.wanted = append(b.wanted, req)
		return nil, err
	}
	canaries, err := img.canaries(headers)
	if err != nil {
		img.close()
		return nil, badFileError{fmt.Errorf("%s: %w", img.name, err)}
	}
	if img.inRoot == "" && req.id.Path != "" {
		img.inRoot = req.id.Path
	}
	b.images, b.canaries = append(b.images, img), append(b.canaries, canaries...)
	return headers, nil
}

// fetchDebug supplies elfsym with a debug file or a supplement.
func (b *binaryFile) fetchDebug(ctx context.Context, ref elfsym.DebugRef) (string, []byte, error) {
	id := FileID{BuildID: ref.BuildID, Path: b.linkTarget(ref)}
	if _, err := id.canonical(); err != nil || id == (FileID{}) || b.layout.debugOnly && !ref.Supplement {
		return "", nil, err
	}
	_, err := b.fetch(ctx, fileRequest{id, KindDebug})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil, nil
	case err != nil:
		return "", nil, err
	}
	img := b.images[len(b.images)-1]
	return img.name, img.data, nil
}

// linkTarget returns where a link points, in the recorded machine's terms.
func (b *binaryFile) linkTarget(ref elfsym.DebugRef) string {
	if ref.Link == "" || path.IsAbs(ref.Link) {
		return ref.Link
	}
	from := b.id.Path
	for _, img := range b.images {
		if img.name == ref.From && img.inRoot != "" && (ref.Supplement || from == "") {
			from = img.inRoot
		}
	}
	return path.Join(path.Dir(filepath.ToSlash(from)), ref.Link)
}

// lookup names a file offset.
func (b *binaryFile) lookup(offset uint64, buf []Frame, res *Result) {
	if !b.layout.debugOnly {
		lookupELFOffset(b.elf, offset, buf, res)
		return
	}
	addr, ok := b.layout.addr(offset)
	if !ok {
		res.Frames, res.Reason = buf[:0], ReasonUnmapped
		return
	}
	lookupELF(b.elf, addr, buf, res)
	if b.layout.inferred && len(res.Frames) > 0 {
		res.Flags |= FlagNameInferred
	}
	for i := range res.Frames {
		if frame := &res.Frames[i]; frame.Start != 0 {
			frame.Start -= addr - offset
		}
	}
}

// intact returns an error if a mapped file has been truncated or overwritten.
func (b *binaryFile) intact() (err error) {
	defer mapfile.Recover(mapfile.Guard(), &err)
	for _, c := range b.canaries {
		if !c.alive() {
			return mapfile.ErrFault
		}
	}
	return nil
}

// unwindTable returns nil if the file gives none.
func (b *binaryFile) unwindTable() *unwind.Table {
	b.tableOnce.Do(func() {
		if b.layout.debugOnly {
			return
		}
		table, err := b.newTable()
		if err != nil {
			b.files.settings.Warn(err)
			return
		}
		b.table.Store(table)
	})
	return b.table.Load()
}

func (b *binaryFile) newTable() (_ *unwind.Table, err error) {
	defer mapfile.Recover(mapfile.Guard(), &err)
	_, debug := b.elf.DebugFile()
	return unwind.NewTable(b.name, b.images[0].data, unwind.WithDebugFile(debug), unwind.WithFunctions(b.elf.Bounds))
}

// close releases the file once nobody is inside its gate.
func (b *binaryFile) close() { b.gate.Close(b.release) }

func (b *binaryFile) release() {
	if b.timer != nil {
		b.timer.Stop()
	}
	if b.elf != nil {
		_ = b.elf.Close() // it owns no mapping
	}
	for _, img := range b.images {
		img.close()
	}
	b.elf, b.images, b.canaries, b.wanted = nil, nil, nil, nil
	b.table.Store(nil)
}

func closeAll(files []*binaryFile) {
	for _, b := range files {
		b.close()
	}
}
