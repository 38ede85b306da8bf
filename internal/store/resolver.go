package store

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/model"
)

// fileResolver is the Resolver of one file of a Files.
type fileResolver struct {
	fileRef
	kept atomic.Pointer[keptAnswers]
}

// Lookup implements Resolver.
func (r *fileResolver) Lookup(ctx context.Context, q model.Query) (res model.Result, err error) {
	addr := model.Inside(&q)
	if err := ctx.Err(); err != nil || r.kept.Load().get(addr, q.Buf, &res) {
		return res, err
	}
	pin, err := r.pin(ctx)
	if err == nil {
		err = r.nameOne(ctx, &pin, &r.kept, r.view(r.unverified(&pin)), addr, q.Buf, &res)
	}
	if err != nil {
		return model.Result{}, err
	}
	return res, nil
}

// resolvers holds the Resolvers that were asked for lately, so that a caller who asks
// again for each address allocates nothing, and finds the answers that were kept.
type resolvers struct {
	byKey sync.Map // resolverKey to *fileResolver
	added atomic.Int64
}

type resolverKey struct {
	model.FileID
	virtual bool
}

// These bound what requests for ever new files can make a Files hold to a few megabytes.
const (
	maxResolvers  = 4096
	maxResolverID = 512
)

func (f *Files) resolver(key resolverKey) *fileResolver {
	if r, ok := f.resolvers.byKey.Load(key); ok {
		return r.(*fileResolver)
	}
	// The caller's strings may be slices of a whole request.
	owned := resolverKey{model.FileID{BuildID: strings.Clone(key.BuildID), Path: strings.Clone(key.Path)}, key.virtual}
	r := &fileResolver{fileRef: fileRef{files: f, key: fileKey{FileID: owned.FileID}, virtual: key.virtual}}
	if len(key.BuildID)+len(key.Path) <= maxResolverID {
		if f.resolvers.added.Add(1)%maxResolvers == 0 {
			f.resolvers.byKey.Clear()
		}
		f.resolvers.byKey.Store(owned, r)
	}
	return r
}
