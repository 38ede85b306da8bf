package symbolize

import (
	"context"
	"time"

	"github.com/symreplay/symreplay/internal/identity"
)

// maxImages bounds what a Namer knows of files.
const maxImages = 1 << 14

// image is all that decides the names of a mapped file's offsets.
type image struct {
	key                fileKey
	path               string
	shift              uint64
	loaded             time.Time // tells apart the contents of a file that was rewritten
	unverified, copied bool
	err                string
}

// imageSpace is the number under which a Namer keeps an image's answers.
type imageSpace struct {
	namer  *Namer
	number uint64
}

// The spaces of keys that are no plain file offsets start at these numbers.
const (
	repairedSpaces = 1 << 61 // one for each image, for the return addresses of chains
	kernelSpaces   = 1 << 62 // one for each state of the kernel
	changingSpaces = 1 << 63 // one for each module; their answers are checked each time
)

// keyOf returns the key of a process address in a mapped file, which it loads.
func (n *Namer) keyOf(job *stackJob, r *region, at *Site) (identity.Key, error) {
	space := r.space.Load()
	if space == nil || space.namer != n {
		im, err := r.image(job.ctx)
		if err != nil {
			return identity.Key{}, err
		}
		space = n.spaceOf(im)
		r.space.Store(space)
	}
	key := identity.Key{Space: space.number, Addr: r.offset(at.inside())}
	if job.repair && at.Return {
		key.Space += repairedSpaces
	}
	return key, nil
}

func (n *Namer) spaceOf(im image) *imageSpace {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.images[im] == nil {
		if n.images == nil || len(n.images) >= maxImages {
			n.images = map[image]*imageSpace{}
		}
		n.spaces++
		n.images[im] = &imageSpace{n, n.spaces}
	}
	return n.images[im]
}

func (r *region) image(ctx context.Context) (image, error) {
	file := r.file.named
	pin, verdict, err := file.pin(ctx)
	defer pin.Release()
	im := image{key: file.key, path: r.File.Path, shift: verdict.Shift, unverified: verdict.Unverified, copied: r.copied}
	if pin.Err != nil {
		im.err = pin.Err.Error()
	} else if pin.Entry != nil {
		im.loaded = pin.Value.loadedAt
	}
	return im, err
}
