package dwarf

import (
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	minMapped = 64 << 10
	hugePage  = 2 << 20
)

// A buffer is room for an inflated section. A large one lies outside the Go
// heap, where it would let garbage pile up to its own size before a collection,
// and takes memory only as far as it is written.
type buffer struct {
	bytes    []byte
	slack    int // the most memory that it takes beyond what is written
	mapping  []byte
	prepared int // see prepare
	cleanup  runtime.Cleanup
}

func newBuffer(size int) (*buffer, error) {
	if size < minMapped {
		return &buffer{bytes: make([]byte, size)}, nil
	}
	// Linux aligns a mapping for huge pages if its length is a multiple of theirs.
	huge, length := size >= hugePage/3, size
	if huge && size < math.MaxInt-hugePage {
		length = (size + hugePage - 1) &^ (hugePage - 1)
	}
	bytes, err := unix.Mmap(-1, 0, length, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("no room to inflate %d bytes: %w", size, err)
	}
	b := &buffer{bytes: bytes[:size], mapping: bytes, prepared: length}
	if huge {
		b.slack, b.prepared = hugePage, 0
	}
	b.cleanup = runtime.AddCleanup(b, unmap, bytes)
	return b, nil
}

// A huge page as a rule costs a tenth of the faults on its small pages. But it
// costs three times as much as they do where the kernel must first compact
// memory, or fetch it back from a hypervisor. So each is timed, and after a slow
// one the process does without for a while.
const (
	slowHugePage = time.Millisecond
	hugePause    = 16 // stretches of a huge page's size
)

var hugePauseLeft atomic.Int32

// prepare is called before the first n bytes are written. It affects only speed,
// so it ignores a kernel's refusal.
func (b *buffer) prepare(n int) {
	for ; b.prepared < n && len(b.mapping)-b.prepared >= hugePage; b.prepared += hugePage {
		if hugePauseLeft.Load() > 0 {
			hugePauseLeft.Add(-1)
			continue
		}
		page, start := b.mapping[b.prepared:][:hugePage], time.Now()
		_ = unix.Madvise(page, unix.MADV_HUGEPAGE)
		_ = unix.Madvise(page[:1], unix.MADV_POPULATE_WRITE)
		if time.Since(start) > slowHugePage {
			hugePauseLeft.Store(hugePause)
		}
	}
}

func (b *buffer) free() {
	if b.mapping != nil {
		b.cleanup.Stop()
		unmap(b.mapping)
	}
	b.bytes, b.mapping = nil, nil
}

// unmap can fail only for bytes that are not a mapping.
func unmap(bytes []byte) { _ = unix.Munmap(bytes) }
