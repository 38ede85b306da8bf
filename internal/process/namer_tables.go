package process

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/store"
)

// fileTables holds the answers about one file's offsets, by their kind.
type fileTables = [store.AnswerKinds]answers.Table

// These bound all of a Namer's spare tables, which start afresh beyond them.
const (
	maxSpareImages = 1 << 12
	maxSpareBytes  = 64 << 20
)

// image is all that decides the names of a region's offsets.
type image struct {
	store.Contents
	copied bool
	doubts doubts
}

// spares holds the answers that no loaded file keeps: those of a file that cannot be had,
// and of a mapping that is in doubt.
type spares struct {
	size atomic.Int64

	mu      sync.Mutex
	byImage map[image]*spareTables
}

// spareTables has the answers of one image. Its owner is nil once it has been dropped.
type spareTables struct {
	owner  atomic.Pointer[spares]
	tables fileTables
}

// tablesOf returns where the answers about a region are kept. It loads the region's file.
func (n *Namer) tablesOf(ctx context.Context, r *region) (*fileTables, error) {
	if spare := r.spare.Load(); spare != nil && spare.owner.Load() == &n.spares && n.spares.size.Load() <= maxSpareBytes {
		return &spare.tables, nil
	}
	if r.isPlain() {
		if own, err := r.file.Answers(ctx); own != nil || err != nil {
			return own, err
		}
	}
	contents, err := r.file.Contents(ctx)
	if err != nil {
		return nil, err
	}
	spare := n.spares.of(image{contents, r.copied, r.doubts})
	r.spare.Store(spare)
	return &spare.tables, nil
}

func (s *spares) of(im image) *spareTables {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byImage == nil || len(s.byImage) >= maxSpareImages || s.size.Load() > maxSpareBytes {
		s.dropAll()
	}
	spare := s.byImage[im]
	if spare == nil {
		spare = new(spareTables)
		spare.owner.Store(s)
		for i := range spare.tables {
			spare.tables[i].Total = &s.size
		}
		s.byImage[im] = spare
	}
	return spare
}

func (s *spares) dropAll() {
	for _, spare := range s.byImage {
		spare.owner.Store(nil)
		for i := range spare.tables {
			spare.tables[i].Close()
		}
	}
	s.byImage = map[image]*spareTables{}
}
