package symbolize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/symreplay/symreplay/internal/elffile"
	"github.com/symreplay/symreplay/internal/mapfile"
)

// binaryFile is a loaded binary with its debug files. Refs point to it even
// after it was dropped, so closing lets go of all that is large.
type binaryFile struct {
	files  *Files
	id     FileID
	name   string
	layout codeLayout
	misfit *fileMiss // for a mapping that layout does not fit

	// These are for those inside the gate.
	images   []*image // the binary's comes first
	canaries []canary
	wanted   []fileRequest // what the Finder lacked

	used      atomic.Uint32 // Files.clock at the latest lookup
	heapLimit atomic.Int64  // the heap size at which it is charged anew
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
	headers, err := b.fetch(ctx, fileRequest{id, KindBinary})
	if errors.Is(err, fs.ErrNotExist) && id.BuildID != "" {
		if debug, debugErr := b.fetch(ctx, fileRequest{FileID{BuildID: id.BuildID}, KindDebug}); debugErr == nil {
			headers, err = debug, nil
		}
	}
	if err == nil {
		b.name = b.images[0].name
		b.layout, err = layoutOf(headers)
	}
	if err != nil {
		b.release()
		return nil, err
	}
	if id.BuildID == "" {
		b.misfit = f.newMiss(fmt.Errorf("%s: %w: its code does not fit the recorded mapping", b.name, ErrWrongBuild))
	}
	b.used.Store(f.clock.Load())
	b.scheduleReview()
	return b, nil
}

// findImage asks the Finder for a file, and maps it if it is the right one.
func (f *Files) findImage(ctx context.Context, req fileRequest) (*image, *elffile.File, error) {
	src, err := f.finder.Find(ctx, req.id, req.want)
	if err != nil {
		return nil, nil, err
	}
	defer src.close()
	return openImage(src, req.id)
}

// fetch adds a file to b.images, or else notes that it is wanted.
func (b *binaryFile) fetch(ctx context.Context, req fileRequest) (*elffile.File, error) {
	img, headers, err := b.files.findImage(ctx, req)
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

// close releases the file once nobody is inside its gate.
func (b *binaryFile) close() { b.gate.Close(b.release) }

func (b *binaryFile) release() {
	if b.timer != nil {
		b.timer.Stop()
	}
	for _, img := range b.images {
		img.close()
	}
	b.images, b.canaries, b.wanted = nil, nil, nil
}

func closeAll(files []*binaryFile) {
	for _, b := range files {
		b.close()
	}
}

func (b *binaryFile) lookup(_ uint64, buf []Frame, res *Result) {
	res.Frames, res.Reason = buf[:0], ReasonStripped
}
