package perffile

import (
	"cmp"
	"slices"
	"sort"
)

const (
	// maxQueued bounds the memory of the records that wait to be put in order. Two
	// rounds of a large machine's buffers fit, and so does most of a recording
	// whose writer marks no rounds.
	maxQueued = 256 << 20
	entrySize = 40
	chunkSize = 2 * windowSize
	inFile    = -1
)

// entry is a record that waits for its turn.
type entry struct {
	// key orders the record: its time or, if it has none, that of the latest before it.
	key    uint64
	offset int64
	pos    uint32
	chunk  int16 // or inFile
	part   uint16
	size   uint16
	misc   uint16
	event  uint16
	typ    uint8
	timed  bool
}

// chunk holds the bodies of consecutive records, and is reused when all are gone.
type chunk struct {
	data []byte
	live int
}

// queue puts records in time order.
//
// perf copies each CPU's buffer in turn and then marks a round. A CPU whose turn
// has passed can still get records older than the last of that round, but none
// older than the last of the round before; so those are safe to release.
type queue struct {
	entries []entry
	// entries[head:ready] are sorted and released.
	head, ready int
	// latest is the highest key so far, and safe what it was at the last round.
	latest, safe uint64
	// allowed is the key up to which records may be released, if pending is set.
	allowed uint64
	pending bool
	// sorted is how many entries were left waiting by the last sort.
	sorted int
	// overflowed says that those released were so for lack of room.
	overflowed   bool
	bytes, limit int

	chunks  []chunk
	current int16
	free    []int16
}

// push adds a record. A nil body stays in the file.
func (q *queue) push(e entry, body []byte) {
	e.chunk = inFile
	if body != nil {
		if len(q.chunks) == 0 || len(q.chunks[q.current].data)+len(body) > chunkSize {
			q.nextChunk()
		}
		c := &q.chunks[q.current]
		e.chunk, e.pos = q.current, uint32(len(c.data))
		c.data, c.live = append(c.data, body...), c.live+1
	}
	if n := len(q.entries); n == cap(q.entries) {
		// append would copy them many times over, and touch the pages that stay unused.
		const mostAtOnce = 1 << 20
		q.entries = append(make([]entry, 0, n+min(max(7*n, 64), mostAtOnce)), q.entries...)
	}
	q.entries = append(q.entries, e)
	if e.timed {
		q.latest = max(q.latest, e.key)
	}
	q.bytes += entrySize
	if q.full() {
		q.sort()
		q.ready, q.overflowed = (len(q.entries)+1)/2, true
	}
}

// full counts whole chunks, since one record can keep a chunk from reuse.
func (q *queue) full() bool { return q.bytes+chunkSize*(len(q.chunks)-len(q.free)) > q.limit }

func (q *queue) nextChunk() {
	if len(q.chunks) > 0 && q.chunks[q.current].live == 0 {
		q.free = append(q.free, q.current)
	}
	if n := len(q.free); n > 0 {
		q.current, q.free = q.free[n-1], q.free[:n-1]
		q.chunks[q.current].data = q.chunks[q.current].data[:0]
		return
	}
	q.current = int16(len(q.chunks))
	q.chunks = append(q.chunks, chunk{data: make([]byte, 0, chunkSize)})
}

// endRound allows the release of the records that no later one can precede.
func (q *queue) endRound() {
	q.allow(q.safe)
	q.safe = q.latest
}

func (q *queue) allow(upTo uint64) { q.allowed, q.pending = max(q.allowed, upTo), true }

// doubled reports whether as many records have come as the last release left.
func (q *queue) doubled() bool { return len(q.entries)-q.ready >= 2*q.sorted }

// release reports whether pop has a record. The sorting waits until now, since many
// rounds may go by while a sample waits for its deferred chain.
func (q *queue) release() bool {
	if q.head >= q.ready && q.pending {
		q.sort()
		q.ready = sort.Search(len(q.entries), func(i int) bool { return q.entries[i].key > q.allowed })
		q.sorted, q.pending = len(q.entries)-q.ready, false
	}
	return q.head < q.ready
}

// sort drops what was delivered and orders the rest. Ties keep the file's order.
func (q *queue) sort() {
	q.entries = slices.Delete(q.entries, 0, q.head)
	q.head, q.ready = 0, 0
	slices.SortStableFunc(q.entries, func(a, b entry) int { return cmp.Compare(a.key, b.key) })
}

// pop returns the next released record, with its body unless that is in the
// file. The body is valid until the next push.
func (q *queue) pop() (e entry, body []byte, ok bool) {
	if q.head >= q.ready {
		return entry{}, nil, false
	}
	e = q.entries[q.head]
	q.head++
	q.overflowed = q.overflowed && q.head < q.ready
	q.bytes -= entrySize
	if e.chunk == inFile {
		return e, nil, true
	}
	c := &q.chunks[e.chunk]
	c.live--
	if c.live == 0 && e.chunk != q.current {
		q.free = append(q.free, e.chunk)
	}
	return e, c.data[e.pos:][:e.size], true
}
