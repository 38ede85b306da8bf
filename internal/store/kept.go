package store

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/model"
)

// An AnswerKind says what was asked about an address. A file keeps a table for each.
type AnswerKind uint8

// Lookup keeps plain answers. The other kinds are a Namer's.
const (
	PlainAnswers    AnswerKind = iota
	FunctionAnswers            // the function alone, without a line
	StartAnswers               // with the verdict on a chain that starts there
	ReturnAnswers              // with the verdict on a chain that returns there
	AnswerKinds
)

// keptAnswers holds what one view of a loaded file has answered. A hit needs neither the
// file's mapping nor a pin, and stays right if the file is cut or overwritten on disk.
type keptAnswers struct {
	entry  *fileEntry
	counts *lookupCounts
	view   view
	tables [AnswerKinds]answers.Table
}

// holds reports whether the file is still loaded, and notes the use. k may be nil.
func (k *keptAnswers) holds() bool { return k != nil && k.entry.Touch() }

// get is Table.Get for a file that is still loaded. k may be nil.
func (k *keptAnswers) get(addr uint64, buf []model.Frame, res *model.Result) bool {
	if !k.holds() || !k.tables[PlainAnswers].Get(addr, buf, res) {
		return false
	}
	k.counts.add(res.Reason, false)
	return true
}

// maxViews bounds the paths under which one loaded file keeps answers.
const maxViews = 16

// keptViews holds a loaded file's answers. All the processes that map it share them.
type keptViews struct {
	mu     sync.Mutex
	byView map[view]*keptAnswers
	size   atomic.Int64
}

// keptFor returns the answers of a view of the pinned file, or nil if it has too many
// views. It leaves them in shortcut.
func (f *Files) keptFor(pin *filePin, shortcut *atomic.Pointer[keptAnswers], v view) *keptAnswers {
	views := &pin.Value.kept
	views.mu.Lock()
	defer views.mu.Unlock()
	k := views.byView[v]
	if k == nil && len(views.byView) < maxViews {
		if views.byView == nil {
			views.byView = map[view]*keptAnswers{}
		}
		k = &keptAnswers{entry: pin.Entry, counts: &f.counts, view: v}
		for i := range k.tables {
			k.tables[i].Total = &views.size
		}
		views.byView[v] = k
	}
	shortcut.Store(k)
	return k
}

// keep adds an answer of the pinned file. shortcut is nil for one that is not to be kept.
func (f *Files) keep(pin *filePin, shortcut *atomic.Pointer[keptAnswers], v view, addr uint64, res *model.Result) {
	if pin.Entry == nil || shortcut == nil {
		return
	}
	k := shortcut.Load()
	if k == nil || k.entry != pin.Entry || k.view != v {
		k = f.keptFor(pin, shortcut, v)
	}
	if k != nil {
		k.tables[PlainAnswers].Put(addr, res)
	}
}

// drop frees the answers, also where a Resolver still has a shortcut to them.
func (views *keptViews) drop() {
	views.mu.Lock()
	defer views.mu.Unlock()
	for _, k := range views.byView {
		for i := range k.tables {
			k.tables[i].Close()
		}
	}
	views.byView = nil
}

// Answers returns the tables in which the file keeps its answers by offset, for a caller who
// fills them from LookupAnew. It loads the file if need be, and returns nil if that cannot
// be had. The error is ctx's.
func (f *Mapped) Answers(ctx context.Context) (*[AnswerKinds]answers.Table, error) {
	if k := f.kept.Load(); k.holds() {
		return &k.tables, nil
	}
	pin, j, err := f.pin(ctx)
	if pin.Entry == nil {
		return nil, err
	}
	defer pin.Release()
	if k := f.files.keptFor(&pin, &f.kept, f.judgedView(j)); k != nil {
		return &k.tables, nil
	}
	return nil, nil
}
