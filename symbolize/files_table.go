package symbolize

import (
	"cmp"
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
)

// refOverhead is for a ref, its place in the table and a miss with its error.
const refOverhead = 512

// refTable finds the ref of a FileID without a lock. Changes are made under
// Files.mu.
type refTable struct {
	all sync.Map // FileID, as given, to *fileRef
	// front holds most of the same refs. It is a third of the cost to search,
	// which shows when a caller asks for a Resolver anew for each lookup.
	front [2048]atomic.Pointer[fileRef]
	bytes int64
}

var refSeed = maphash.MakeSeed()

func (t *refTable) slot(id FileID) *atomic.Pointer[fileRef] {
	return &t.front[maphash.String(refSeed, cmp.Or(id.BuildID, id.Path))%uint64(len(t.front))]
}

func (t *refTable) get(id FileID) *fileRef {
	if r := t.slot(id).Load(); r != nil && r.id == id {
		return r
	}
	v, _ := t.all.Load(id)
	r, _ := v.(*fileRef)
	return r
}

// ref does no I/O, and adds nothing to the table until a lookup needs the file.
func (f *Files) ref(id FileID) *fileRef {
	if r := f.refs.get(id); r != nil {
		return r
	}
	// The caller's strings may be slices of a whole request.
	return &fileRef{files: f, id: FileID{strings.Clone(id.BuildID), strings.Clone(id.Path)}}
}

// register returns the table's ref for r's FileID, which is r if it had none.
func (t *refTable) register(r *fileRef, budget int64) *fileRef {
	if listed := t.get(r.id); listed != nil {
		return listed
	}
	if limit := min(max(budget/32, 64<<10), 64<<20); t.bytes > limit {
		t.prune(limit / 2)
	}
	t.all.Store(r.id, r)
	t.slot(r.id).Store(r)
	t.bytes += r.size()
	return r
}

// size counts the strings twice, as a miss's error repeats them.
func (r *fileRef) size() int64 { return refOverhead + 2*int64(len(r.id.BuildID)+len(r.id.Path)) }

// prune bounds what requests for ever new files can make the table hold. Refs
// that know nothing go first. A pruned ref still works for whoever holds it.
func (t *refTable) prune(limit int64) {
	for _, evenKnown := range [...]bool{false, true} {
		for id, v := range t.all.Range {
			if r := v.(*fileRef); t.bytes > limit && (evenKnown || !r.known()) {
				t.all.Delete(id)
				t.slot(r.id).CompareAndSwap(r, nil)
				t.bytes -= r.size()
			}
		}
	}
}

// forgetDropped frees what is left of dropped files: a gate of 2 KiB each, which
// the budget no longer counts.
func (t *refTable) forgetDropped() {
	for _, v := range t.all.Range {
		r := v.(*fileRef)
		if b := r.file.Load(); b != nil && !b.listed {
			r.file.CompareAndSwap(b, nil)
		}
	}
}
