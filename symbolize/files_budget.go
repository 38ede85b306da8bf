package symbolize

import (
	"cmp"
	"slices"
	"time"

	"github.com/symreplay/symreplay/internal/read/mapfile"
)

const (
	// fileOverhead is for a file's own bookkeeping.
	fileOverhead = 8 << 10
	// maxFiles keeps small files from using up Linux's 65,530 mappings.
	maxFiles = 8192
	// idleAfter is several times the interval at which profilers report.
	idleAfter = 30 * time.Second
)

// charge is what a file counts for against the budget.
type charge struct{ heap, mapped int64 }

// total counts the heap twice, since that is how far Go's collector lets it
// grow by default.
func (c charge) total() int64 { return 2*c.heap + c.mapped }

// decodedSize is the part of the heap that grows with use. The caller is inside
// the gate, or holds Files.mu and sees the file listed.
func (b *binaryFile) decodedSize() int64 {
	size := b.elf.Size()
	if table := b.table.Load(); table != nil {
		size += table.Size()
	}
	return size
}

func (b *binaryFile) outgrewCharge() bool { return b.decodedSize() > b.heapLimit.Load() }

// maxMappedCharge is the most that one mapping counts for. Lookups touch a small
// part of a 2 GB debug file, and charged in full it would be dropped and parsed
// anew after every other load. In exchange, its pages are shed whenever the
// cache is over budget.
func (f *Files) maxMappedCharge() int64 { return f.settings.Budget / 4 }

// recharge measures a listed file. The caller holds f.mu.
func (f *Files) recharge(b *binaryFile) {
	// Charging a little ahead keeps most lookups that decode something off the lock.
	decoded := b.decodedSize()
	decoded += decoded/16 + 4<<10
	b.heapLimit.Store(decoded)
	c := charge{heap: fileOverhead + decoded}
	for _, img := range b.images {
		if img.mapping == nil {
			c.heap += int64(cap(img.data))
		} else {
			c.mapped += min(int64(len(img.data)), f.maxMappedCharge())
		}
	}
	f.setCharge(b, c)
}

func (f *Files) setCharge(b *binaryFile, c charge) {
	f.stats.HeapBytes += c.heap - b.charge.heap
	f.stats.MappedBytes += c.mapped - b.charge.mapped
	b.charge = c
}

func (f *Files) charged() int64 {
	return charge{f.stats.HeapBytes + f.refs.bytes, f.stats.MappedBytes}.total()
}

func (f *Files) overBudget() bool {
	return f.charged() > f.settings.Budget || f.stats.Files > maxFiles
}

// makeRoom charges a file that is new or has grown, and drops the least recently
// used others until the budget holds.
func (f *Files) makeRoom(b *binaryFile) {
	f.mu.Lock()
	if !b.listed {
		f.mu.Unlock()
		return
	}
	f.recharge(b)
	f.evictAndUnlock(func(c agedLoad) bool { return c.file == b })
}

// dropIdle is for a file that alone exceeds the budget. Dropped at once, it would
// be parsed anew for each lookup; so it stays while it is in use and no other
// needs the room.
func (f *Files) dropIdle() {
	f.mu.Lock()
	f.idle = nil
	f.evictAndUnlock(func(c agedLoad) bool { return c.age == 0 })
}

// evictAndUnlock unmaps outside the lock, since that takes a while.
func (f *Files) evictAndUnlock(spare func(agedLoad) bool) {
	var dropped, huge []*binaryFile
	if f.overBudget() {
		for _, c := range f.byLastUse() {
			if !spare(c) && c.waiters == 0 && f.overBudget() {
				f.remove(c.file)
				if f.stats.Evictions++; f.stats.Evictions%256 == 0 {
					f.refs.forgetDropped()
				}
				dropped = append(dropped, c.file)
			} else if c.file.charge.mapped >= f.maxMappedCharge() {
				huge = append(huge, c.file)
			}
		}
	}
	if f.overBudget() && f.stats.Files > 0 && f.idle == nil {
		f.idle = time.AfterFunc(idleAfter, f.dropIdle)
	}
	f.clock.Add(1)
	f.mu.Unlock()
	closeAll(dropped)
	for _, b := range huge {
		b.shedPages(f.maxMappedCharge())
	}
}

// agedLoad fixes a file's age, which lookups change at any time.
type agedLoad struct {
	*load
	age uint32
}

func (f *Files) byLastUse() []agedLoad {
	list, now := make([]agedLoad, 0, len(f.loads)), f.clock.Load()
	for _, l := range f.loads {
		if l.file != nil {
			list = append(list, agedLoad{l, now - l.file.used.Load()})
		}
	}
	slices.SortFunc(list, func(a, b agedLoad) int { return cmp.Compare(b.age, a.age) })
	return list
}

// shedPages takes the mappings above a size out of resident memory.
func (b *binaryFile) shedPages(above int64) {
	ticket, ok := b.gate.Enter()
	if !ok {
		return
	}
	defer b.gate.Leave(ticket)
	for _, img := range b.images {
		if int64(len(img.data)) > above {
			mapfile.Release(img.data)
		}
	}
}

// remove unlists a file, which the caller must close once it has let go of f.mu.
func (f *Files) remove(b *binaryFile) {
	if b.listed {
		b.listed = false
		delete(f.loads, loadKey(b.id))
		f.setCharge(b, charge{})
		f.stats.Files--
	}
}

// drop removes and closes a file that is out of date.
func (f *Files) drop(b *binaryFile) {
	f.mu.Lock()
	f.remove(b)
	f.mu.Unlock()
	b.close()
}
