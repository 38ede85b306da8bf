// Package answers keeps the whole answers of one source by address. They own their
// strings, so a hit needs no mapped file, no lock and no pool.
//
//	if !table.Get(addr, q.Buf, &res) {
//		lookUp(addr, q.Buf, &res)
//		table.Put(addr, &res)
//	}
//
// A reader of recordings uses [Table.Find] and [Table.Add], and hands out the [Answer]
// itself. Whatever sums or prints samples keeps its own work in a [Memo], under the
// Answer's [ID].
//
// A source whose answers are outdated closes its Table, and makes another.
package answers

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/symreplay/symreplay/internal/model"
)

const (
	// Limit is how many answers a Table keeps, in some 50 MB. That allows for the distinct
	// addresses of a large compiler's run. A full Table keeps what it has for Get: replacing
	// an answer on each miss doubled the time for four times as many addresses.
	Limit = 3 << 16

	firstSlots = 16
	// maxChunk is how many entries or frames are allocated at once.
	maxChunk = 256
)

// A Table is safe for concurrent use. The zero Table is empty, and grows as it fills.
type Table struct {
	// Total, unless it is nil, has the bytes of heap that the Table holds added to it. The
	// strings are not counted, since they are the source's too. Set it before the first use.
	Total *atomic.Int64

	slots atomic.Pointer[slots]
	full  atomic.Bool // for Put, or closed
	_     [64]byte    // keeps the writers off the readers' cache line

	mu      sync.Mutex // held by writers
	closed  bool
	count   int
	size    int64
	entries []Entry       // not yet used
	frames  []model.Frame // not yet used
	// These are the shared parts of the latest name and the latest miss.
	named, missed *model.Result
}

// slots is a hash table with linear probing that is at most three quarters full.
type slots struct {
	shift uint8
	list  []slot
}

// A slot is half a cache line. Its other fields are set before entry is, and never change.
type slot struct {
	addr    uint64
	entry   atomic.Pointer[Entry]
	summary Summary
}

// find returns the slot that has addr, with its Entry, or else the empty one where it belongs.
func (s *slots) find(addr uint64) (*slot, *Entry) {
	for i := int(addr * 0x9e3779b97f4a7c15 >> (s.shift & 63)); ; i = (i + 1) & (len(s.list) - 1) {
		if e := s.list[i].entry.Load(); e == nil || s.list[i].addr == addr {
			return &s.list[i], e
		}
	}
}

func (s *slot) fill(addr uint64, e *Entry, summary Summary) {
	s.addr, s.summary = addr, summary
	s.entry.Store(e)
}

// Find sets a to the answer for addr, if there is one.
func (t *Table) Find(addr uint64, a *Answer) bool { return t.View().Find(addr, a) }

// A View finds a Table's answers with fewer steps. It may lack those that were added after it was taken.
type View slots

var emptyView = View{shift: 63, list: make([]slot, 2)}

// View returns a View of t.
func (t *Table) View() *View {
	if s := t.slots.Load(); s != nil {
		return (*View)(s)
	}
	return &emptyView
}

// Find is Table.Find. It is inlined.
func (v *View) Find(addr uint64, a *Answer) bool {
	for i := int(addr * 0x9e3779b97f4a7c15 >> (v.shift & 63)); ; i++ {
		s := &v.list[i&(len(v.list)-1)]
		if a.Entry = s.entry.Load(); a.Entry == nil {
			return false
		}
		if s.addr == addr {
			a.Summary = s.summary
			return true
		}
	}
}

// Get overwrites res with the answer for addr, if there is one that Put would keep, and
// writes the frames over buf. It allocates only if buf is too small.
func (t *Table) Get(addr uint64, buf []model.Frame, res *model.Result) bool {
	s := t.slots.Load()
	if s == nil {
		return false
	}
	_, e := s.find(addr)
	if e == nil || e.Shared.Err != nil {
		return false
	}
	e.copyTo(buf, res)
	return true
}

// GetAt is Get for an answer that PutDuring kept, if it holds at a time. settled says that
// PutDuring would keep no answer for the address.
func (t *Table) GetAt(addr uint64, at model.Time, buf []model.Frame, res *model.Result) (ok, settled bool) {
	_, e := (*slots)(t.View()).find(addr)
	if e == nil || !e.span.Contains(at) {
		return false, e != nil || t.full.Load()
	}
	e.copyTo(buf, res)
	return true, true
}

func (e *Entry) copyTo(buf []model.Frame, res *model.Result) {
	*res = *e.Shared
	res.Offset = e.Offset
	if len(e.Frames) == 1 && cap(buf) > 0 { // the usual case, without append's call
		res.Frames = buf[:1]
		res.Frames[0] = e.Frames[0]
	} else {
		res.Frames = append(buf[:0], e.Frames...)
	}
}

// Put keeps a copy of res, unless the Table is full. It leaves out a miss with a cause,
// and a Degraded answer, since asking again may give more.
func (t *Table) Put(addr uint64, res *model.Result) { t.PutDuring(addr, res, Span{}) }

// PutDuring is Put for an answer that holds only for a time, as a JIT's does. An address
// keeps its first answer.
func (t *Table) PutDuring(addr uint64, res *model.Result, span Span) {
	if res.Err != nil || res.Degraded || t.full.Load() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.full.Load() {
		t.insert(addr, func() Answer {
			a := t.copyOf(res, 0)
			a.span = span
			return a
		})
	}
}

// Add keeps a copy of res, and returns it. If addr has an answer already, it returns that.
// A full Table starts afresh, since its caller needs an ID for each answer.
func (t *Table) Add(addr uint64, res *model.Result, role Role) Answer {
	return t.add(addr, func() Answer { return t.copyOf(res, role) })
}

// AddAgain is Add for an answer that another address has too.
func (t *Table) AddAgain(addr uint64, a Answer) Answer {
	return t.add(addr, func() Answer { return a })
}

func (t *Table) add(addr uint64, answer func() Answer) Answer {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.count == Limit {
		t.clear()
	}
	a := t.insert(addr, answer)
	if t.closed {
		t.clear()
	}
	return a
}

func (t *Table) insert(addr uint64, answer func() Answer) Answer {
	slot, old := t.slotsWithSpace().find(addr)
	if old != nil {
		return Answer{old, slot.summary}
	}
	a := answer()
	slot.fill(addr, a.Entry, a.Summary)
	t.count++
	if t.count == Limit {
		t.full.Store(true)
	}
	return a
}

func (t *Table) copyOf(res *model.Result, role Role) Answer {
	e := &take(t, &t.entries, 1)[0]
	e.Offset, e.Frames, e.Shared = res.Offset, take(t, &t.frames, len(res.Frames)), t.share(res)
	copy(e.Frames, res.Frames)
	return Answer{e, newSummary(res, role)}
}

func (t *Table) slotsWithSpace() *slots {
	var old []slot
	if s := t.slots.Load(); s != nil {
		if 4*t.count < 3*len(s.list) {
			return s
		}
		old = s.list
	}
	n := max(2*len(old), firstSlots)
	s := &slots{shift: uint8(64 - bits.Len(uint(n-1))), list: make([]slot, n)}
	t.charge((n - len(old)) * int(unsafe.Sizeof(slot{})))
	clear(s.list) // A fresh page that is read before it is written costs two faults.
	for i := range old {
		if e := old[i].entry.Load(); e != nil {
			to, _ := s.find(old[i].addr)
			to.fill(old[i].addr, e, old[i].summary)
		}
	}
	t.slots.Store(s)
	return s
}

// take cuts n elements off a chunk, whose size grows with the Table.
func take[T any](t *Table, chunk *[]T, n int) []T {
	if n == 0 {
		return nil
	}
	if n > len(*chunk) {
		*chunk = make([]T, max(n, min(4+t.count, maxChunk)))
		t.charge(len(*chunk) * int(unsafe.Sizeof((*chunk)[0])))
	}
	part := (*chunk)[:n:n]
	*chunk = (*chunk)[n:]
	return part
}

func (t *Table) share(res *model.Result) *model.Result {
	latest := &t.named
	if len(res.Frames) == 0 {
		latest = &t.missed
	}
	if *latest == nil || !sharesWith(*latest, res) {
		*latest = sharedPartOf(res)
		t.charge(int(unsafe.Sizeof(*res)))
	}
	return *latest
}

func (t *Table) charge(bytes int) {
	t.size += int64(bytes)
	if t.Total != nil {
		t.Total.Add(int64(bytes))
	}
}

// Close drops the answers, and has t keep no more.
func (t *Table) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.clear()
	t.Total = nil // it may lie inside the source, which a stale pointer to t must not keep alive
}

func (t *Table) clear() {
	t.full.Store(t.closed)
	t.slots.Store(nil)
	t.charge(int(-t.size))
	t.count, t.entries, t.frames, t.named, t.missed = 0, nil, nil, nil, nil
}
