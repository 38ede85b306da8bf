package jitmap

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/symreplay/symreplay/codemap"
)

// A hole is a stretch of time whose records a Dump lacks. No runtime says that code is
// freed, so whatever was placed before its end may have been replaced since its start.
type hole struct{ from, until Time }

// maxHoles bounds the memory for a file that is damaged all over. Later ones are merged.
const maxHoles = 1 << 12

// lacksRecords reports whether a record may be missing that came after the time born and
// no later than t, where zero means the end.
func (d *Dump) lacksRecords(born, t Time) bool {
	from, lacks := d.firstLack(born)
	return lacks && from <= cmp.Or(t, codemap.Forever)
}

// firstLack returns the earliest time by which a record may be missing that came after born.
func (d *Dump) firstLack(born Time) (from Time, lacks bool) {
	from = codemap.Forever
	if until := Time(d.until.Load()); until != 0 && until < codemap.Forever {
		from, lacks = until+1, true
	}
	list := d.holes.Load()
	if list == nil {
		return from, lacks
	}
	holes := *list
	if next := sort.Search(len(holes), func(i int) bool { return holes[i].until > born }); next < len(holes) {
		return min(from, holes[next].from), true
	}
	return from, lacks
}

func (d *Dump) addHoles(lost []loss) {
	if len(lost) == 0 {
		return
	}
	var all []hole
	if old := d.holes.Load(); old != nil {
		all = slices.Clone(*old)
	}
	var unnoticed uint64
	for _, place := range lost {
		h := hole{0, codemap.Forever}
		if convert := d.replay.convert; convert != nil {
			h.from = convert(place.from)
			h.until = max(convert(place.until), h.from+1)
		}
		all = append(all, h)
		if !place.damaged {
			unnoticed += place.missing
		}
	}
	if unnoticed > 0 {
		d.warn(fmt.Errorf("%s: its code indexes show that loads are missing, %d in all", d.replay.name, unnoticed))
	}
	d.holes.Store(new(mergedHoles(all)))
}

// mergedHoles sorts holes, and joins those that overlap.
func mergedHoles(all []hole) []hole {
	slices.SortFunc(all, func(a, b hole) int { return cmp.Compare(a.from, b.from) })
	merged := all[:1]
	for _, h := range all[1:] {
		if last := &merged[len(merged)-1]; h.from < last.until || len(merged) == maxHoles {
			last.until = max(last.until, h.until)
		} else {
			merged = append(merged, h)
		}
	}
	return merged
}

// noteEnd decides whether the records go on beyond what has been read of a jitdump: it is
// cut in a record, or its writer has more in a buffer.
func (d *Dump) noteEnd(cut, running bool) {
	if cut || d.decoder != nil && d.decoder.losses.damaged || d.endsWithBuffer() || running && d.isBuffered() {
		d.cutAt(d.replay.latest)
	} else {
		d.until.Store(0)
	}
}

// StillWritten says, of a jitdump that was read, that its writer was still running. If that
// buffers its records, a Match for a time after the last is then Incomplete.
func (d *Dump) StillWritten() {
	d.writer.Lock()
	defer d.writer.Unlock()
	if d.isBuffered() {
		d.cutAt(d.replay.latest)
	}
}

// cutAt notes that the file lacks what happened after a time as written.
func (d *Dump) cutAt(written uint64) {
	until := Time(1)
	if written != 0 && d.replay.convert != nil && d.untimed.Load() == nil {
		until = max(d.replay.convert(written), 1)
	}
	d.until.Store(uint64(until))
}

// isBuffered reports whether the runtime is one that writes through stdio and never flushes.
func (d *Dump) isBuffered() bool { return d.Header().v8 || d.delay.Load() != 0 }

// endsWithBuffer reports whether the file ends where glibc's stdio would have flushed V8's
// buffer of 2 MiB, which is now and then at the end of a record.
func (d *Dump) endsWithBuffer() bool {
	const buffer = 2 << 20
	return d.decoder != nil && d.Header().v8 && d.decoder.offset%buffer == 0
}
