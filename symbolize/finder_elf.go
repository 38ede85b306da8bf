package symbolize

import (
	"context"
	"io/fs"

	"github.com/symreplay/symreplay/elfsym"
	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// foundFiles holds the debug files that a Finder gave to OpenELF.
type foundFiles struct {
	finder Finder
	images []*image
	gate   mapfile.Gate
}

// supply is for elfsym.WithDebugFiles. A link means nothing to a Finder that
// does not know where the binary lay, so files are asked for by build ID alone.
func (f *foundFiles) supply(ref elfsym.DebugRef) (string, []byte, error) {
	id, err := FileID{BuildID: ref.BuildID}.canonical()
	if err != nil || id.BuildID == "" {
		return "", nil, fs.ErrNotExist
	}
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	img, _, err := findImage(ctx, f.finder, fileRequest{id, KindDebug})
	if err != nil {
		return "", nil, err
	}
	f.images = append(f.images, img)
	return img.name, img.data, nil
}

// hold keeps the files mapped until release, for one lookup. If it fails they
// are gone, but then the file that would read them has been closed too.
func (f *foundFiles) hold() (ticket mapfile.Ticket, held bool) {
	if f == nil || len(f.images) == 0 {
		return 0, false
	}
	return f.gate.Enter()
}

// close must follow that of the file that reads them.
func (f *foundFiles) close() {
	if f != nil {
		f.gate.Close(func() {
			for _, img := range f.images {
				img.close()
			}
		})
	}
}
