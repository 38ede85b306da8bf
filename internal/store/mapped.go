package store

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"sync/atomic"
	"time"

	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/object"
	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// Mapped is the file of one mapping.
type Mapped struct {
	fileRef
	mapping *model.Mapping
	held    *Held // nil unless the process runs
	packed  *packed
	judged  atomic.Pointer[judgement]
	kept    atomic.Pointer[keptAnswers]
	// tables loads the binary for unwinding where an index alone names it. It is nil if
	// that cannot be.
	tables *Mapped
}

// judgement is the verdict on a loaded file, which may have been dropped since.
type judgement struct {
	locate.Verdict
	entry *fileEntry
	// served is the file that has given names without a build ID, if one has.
	served fs.FileInfo
	// saved says that the file is a copy that was kept by its build ID; see preferSavedCopy.
	saved bool
}

// Map returns the file of a mapping that was made at a time. m must not change afterwards.
// It does no I/O.
func (f *Files) Map(m *model.Mapping, made model.Time) *Mapped {
	file := &Mapped{fileRef: f.ref(m.File), mapping: m}
	file.packed = f.unpack(m, made)
	file.key = fileKey{FileID: m.File, machine: m.Evidence.Machine}
	file.key.inode, file.key.generation = m.Evidence.Inode, m.Evidence.Generation
	switch path.Ext(m.File.Path) {
	case ".apk", ".zip", ".jar":
		file.key.member = m.Offset
	}
	if f.indexes != nil && file.key.byID() {
		file.tables = &Mapped{fileRef: file.fileRef, mapping: m, packed: file.packed}
		file.key.need, file.tables.key.need = needMapping, needBinary
	}
	return file
}

// pin loads the file if need be, and gives the Pin an Err if it is not the one that
// was mapped. The error is ctx's.
func (f *Mapped) pin(ctx context.Context) (filePin, *judgement, error) {
	last := f.judged.Load()
	if last != nil {
		if pin, ok := last.entry.Pin(); ok {
			last.enforce(&pin)
			return pin, last, nil
		}
	}
	ctx = f.held.offer(ctx)
	pin, j, err := f.judgeSlices(ctx)
	if pin.Entry != nil && f.betterCopyMayExist(&pin, j) {
		own := f.fileRef
		own.key.own = true
		other, better, _ := f.judge(ctx, own) // the first serves if time has run out
		if other.Entry != nil && better.Exact && (!j.Exact || better.Shift == 0) {
			pin, other, j = other, pin, better
		}
		other.Release()
	}
	if pin.Entry != nil && (j.Newer || f.packed.saved()) {
		pin, j = f.preferSavedCopy(ctx, pin, j)
	}
	if pin.Entry == nil {
		f.settle(nil)
		return pin, j, err
	}
	f.settle(j)
	if main := pin.Value.found.Main; pin.Value.found.WeakID() && j.Err == nil {
		j.served = main.Info
		if last != nil && last.served != nil && (main.Info == nil || !mapfile.Unchanged(last.served, main.Info)) {
			j.Err = fmt.Errorf("%s: %w: it has changed since it first named this mapping", main.Name, ErrWrongBuild)
		}
	}
	if last != nil && last.served != nil {
		j.served = last.served
	}
	if j.Unverified && j.Err == nil {
		f.files.noteUnverified(f.key.Path)
	}
	f.judged.Store(j)
	j.enforce(&pin)
	return pin, j, nil
}

// noJudgement goes with a file that could not be had.
var noJudgement judgement

func (f *Mapped) judge(ctx context.Context, ref fileRef) (filePin, *judgement, error) {
	m := f.mapping
	pin, err := ref.pin(ctx)
	if pin.Entry != nil && pin.Value.changedBefore(m) {
		pin.Entry.Drop()
		pin.Release()
		pin, err = ref.pin(ctx)
	}
	if pin.Entry == nil {
		return pin, &noJudgement, err
	}
	j := &judgement{Verdict: pin.Value.found.Judge(located(m)), entry: pin.Entry}
	j.Unverified = j.Unverified || pin.Value.doubted(&ref.key)
	return pin, j, nil
}

// preferSavedCopy is for a file that has the build ID, but came to its path after the
// mapping. That is usually the same build, installed again. But if the copy that perf saved
// under the ID is another program, the ID is not unique, and the copy is the likelier one.
func (f *Mapped) preferSavedCopy(ctx context.Context, pin filePin, j *judgement) (filePin, *judgement) {
	key := f.keptKey()
	key.Path = ""
	v := pin.Value.compareCopy(ctx, &key)
	if !v.rival {
		return pin, j
	}
	key.variant = v.variant
	saved, _ := f.files.cache.Get(ctx, key) // the first serves if time has run out
	if saved.Entry != nil {
		pin.Release()
		pin, j = saved, &judgement{Verdict: saved.Value.found.Judge(located(f.mapping)), entry: saved.Entry, saved: true}
	}
	j.Unverified = true
	return pin, j
}

func located(m *model.Mapping) *locate.Mapped {
	return &locate.Mapped{
		Extent:  locate.Extent{Start: m.Start, End: m.End, Offset: m.Offset},
		BuildID: m.File.BuildID, Path: m.File.Path, Evidence: locate.Evidence(m.Evidence),
	}
}

// changedBefore reports whether the file was rewritten in place between its loading
// and a mapping that says when it was made, which is then of the new contents.
func (l *loadedFile) changedBefore(m *model.Mapping) bool {
	return l.found.WeakID() && m.Evidence.Mapped.After(l.loadedAt) && l.found.Main.Rewritten()
}

// betterCopyMayExist reports whether a build's loaded copy is laid out otherwise than
// the one that was mapped, and came from another path.
func (f *Mapped) betterCopyMayExist(pin *filePin, j *judgement) bool {
	return f.key.BuildID != "" && (!j.Exact || j.Shift != 0) && pin.Value.key.Path != f.key.Path && pin.Value.found.Main.Offsets == object.OffsetsRead
}

func (j *judgement) enforce(pin *filePin) {
	if j.Err != nil {
		pin.Release()
		pin.Err = j.Err
	}
}

// Lookup names a file offset, as the mapping has it.
func (f *Mapped) Lookup(ctx context.Context, offset uint64, buf []model.Frame, res *model.Result) error {
	if f.kept.Load().get(offset, buf, res) {
		return nil
	}
	return f.lookup(ctx, &f.kept, offset, buf, res)
}

// LookupAnew is Lookup for a caller who keeps the answer itself.
func (f *Mapped) LookupAnew(ctx context.Context, offset uint64, buf []model.Frame, res *model.Result) error {
	return f.lookup(ctx, nil, offset, buf, res)
}

func (f *Mapped) lookup(ctx context.Context, shortcut *atomic.Pointer[keptAnswers], offset uint64, buf []model.Frame, res *model.Result) error {
	pin, j, err := f.pin(ctx)
	if err != nil {
		return err
	}
	return f.nameOne(ctx, &pin, shortcut, f.judgedView(j), offset, buf, res)
}

// CallerStart returns the offset of the function at a file offset, if the Config lets that
// stand for a caller's address.
func (f *Mapped) CallerStart(ctx context.Context, offset uint64) (start uint64, ok bool) {
	if !f.files.settings.CallersByFunction {
		return 0, false
	}
	pin, j, _ := f.pin(ctx) // the lookup will meet the error too
	if pin.Entry == nil {
		return 0, false
	}
	defer pin.Release()
	if pin.Value.index != nil { // whose lines cost next to nothing
		return 0, false
	}
	binary := pin.Value.binary
	addr, ok := binary.Layout().OffsetToAddr(offset + j.Shift)
	if ok {
		start, ok = binary.FunctionStart(addr)
	}
	return offset - (addr - start), ok && addr-start <= offset
}

func (f *Mapped) judgedView(j *judgement) view {
	v := f.view(0)
	v.shift = j.Shift
	if j.Unverified {
		v.flags = model.FlagUnverified
	}
	return v
}

// Contents is equal for two mappings whose file offsets have the same names.
type Contents struct {
	key        fileKey
	path       string
	shift      uint64
	loaded     time.Time // tells apart the contents of a file that was rewritten
	unverified bool
	err        string
}

// Contents loads the file if need be. The error is ctx's.
func (f *Mapped) Contents(ctx context.Context) (Contents, error) {
	pin, verdict, err := f.pin(ctx)
	defer pin.Release()
	c := Contents{key: f.key, path: f.mapping.File.Path, shift: verdict.Shift, unverified: verdict.Unverified}
	if c.key.byID() {
		c.key.inode, c.key.generation = 0, 0 // copies share a load, and other programs do not
	}
	if pin.Err != nil {
		c.err = pin.Err.Error()
	} else if pin.Entry != nil {
		c.loaded = pin.Value.loadedAt
	}
	return c, err
}
